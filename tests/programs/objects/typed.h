/* What typed.c sees of typed_part.c. */
struct hidden;

struct hidden *hidden_create(void);

/* Allocates zeroed memory, and counts it under the type that it should get, unless that is NULL. */
void *make(const char *type, unsigned long size);

/* Names that real libraries have, with no allocator behind them. */
void *(*volatile next)(void *first, void *second);

// NOLINTBEGIN(bugprone-macro-parentheses)
#define PASS_ON(name)                                                                              \
    void *name(void *first, void *second)                                                          \
    {                                                                                              \
        return next(first, second);                                                                \
    }
// NOLINTEND(bugprone-macro-parentheses)

/* libpng's, which take its state first. */
PASS_ON(png_malloc)
PASS_ON(png_malloc_default)
PASS_ON(png_calloc)
PASS_ON(png_free)
PASS_ON(png_free_default)

/* BoringSSL's. */
PASS_ON(sdallocx)

/* A tracer's. */
PASS_ON(mi_malloc)
PASS_ON(mi_calloc)
PASS_ON(mi_realloc)
PASS_ON(mi_free)

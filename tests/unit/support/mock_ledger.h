/* Builds a ledger in memory, entry by entry, and reads it back through a folder on disk. */
#ifndef SUPPORT_MOCK_LEDGER_H
#define SUPPORT_MOCK_LEDGER_H

#include "base/error.h"
#include "ledger/layout.h"
#include "profile/profile.h"

enum { MOCK_LEDGER_SIZE = 8 << 20, MOCK_SEGMENT_ENTRIES = 7 };

struct mock_ledger {
    struct ledger_header *header; /* The start of MOCK_LEDGER_SIZE bytes. */
    size_t size;                  /* How many of them go into the file. */
    char *folder;
    int folder_fd;
    struct profile profile; /* What was last read. */
    struct error error;
};

/* A cmocka fixture whose state is an empty ledger from a boot long ago. */
int mock_ledger_setup(void **state);
int mock_ledger_teardown(void **state);
#define MOCK_LEDGER_TEST(name)                                                                     \
    cmocka_unit_test_setup_teardown(name, mock_ledger_setup, mock_ledger_teardown)

uint64_t mock_offset(const struct mock_ledger *ledger, const void *part);

/* Each image starts a microsecond after the one before. */
struct ledger_image *mock_image(struct mock_ledger *ledger, uint32_t pid, uint32_t parent_pid);

/* These return the new entry's id. */
uint32_t mock_entry(struct mock_ledger *ledger, struct ledger_image *image,
                    enum ledger_table_kind kind, const void *entry);
uint32_t mock_python_name(struct mock_ledger *ledger, struct ledger_image *image, const char *name);
uint32_t mock_module(struct mock_ledger *ledger, struct ledger_image *image, const char *path);
uint32_t mock_frame(struct mock_ledger *ledger, struct ledger_image *image, uint32_t module,
                    uint64_t address);
uint32_t mock_stack(struct mock_ledger *ledger, struct ledger_image *image, uint32_t caller,
                    uint32_t frame);
uint32_t mock_site(struct mock_ledger *ledger, struct ledger_image *image, uint32_t stack,
                   enum ledger_call call);

struct ledger_account *mock_account(struct mock_ledger *ledger, struct ledger_image *image,
                                    uint32_t site);

/* Writes the file and reads the folder into `profile`. */
bool mock_read(struct mock_ledger *ledger);

#endif

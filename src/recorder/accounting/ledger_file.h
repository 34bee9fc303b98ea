/* Opens the ledger and claims chunks of it.
 *
 * No descriptor stays open. A chunk is reached from a mapping that the process has already, so a
 * daemon may close, chroot and drop privileges. The file grows as ledger/length_layout.h says.
 * Claims are made under the process's lock.
 */
#ifndef RECORDER_ACCOUNTING_LEDGER_FILE_H
#define RECORDER_ACCOUNTING_LEDGER_FILE_H

#include "ledger/layout.h"
#include "recorder/support/compiler.h"
#include "recorder/support/retired.h"

#include <stdbool.h>
#include <stddef.h>

struct chunk {
    char *memory;
    uint64_t offset;
    size_t size;
};

/* NULL unless a recording is under way. Any thread may read it. */
extern INTERNAL struct ledger_header *_Atomic active_ledger;

/* Maps the ledger of the recording `output`, creating it if no supervisor has. NULL on failure. */
struct ledger_header *ledger_file_open(const char *output);

/* Parts the header from the file. Later writes are harmless, and lost. */
void ledger_file_close(struct ledger_header *closed);

/* A ledger in the process's own memory, which samples as seldom as can be. NULL on failure. */
struct ledger_header *ledger_file_open_private(void);

/* Tells why ledger_file_open() failed on standard error, since there is nowhere else. */
void ledger_file_complain(void);

/* Whether a program started now could open it, after any chroot or change of user. */
bool ledger_file_is_in_reach(void);

/* Maps at least `size` zeroed bytes that are safe to write. Returns zero or an enum ledger_loss. */
uint32_t ledger_file_claim(size_t size, struct chunk *chunk);

/* Moves the chunk that was claimed last, as retired_replace() does. */
void ledger_file_move(struct chunk *chunk, struct retired *retired);

#endif

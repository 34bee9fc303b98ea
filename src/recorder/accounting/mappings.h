/* Books the memory that the program maps itself, apart from the heap. Any thread may call in. */
#ifndef RECORDER_ACCOUNTING_MAPPINGS_H
#define RECORDER_ACCOUNTING_MAPPINGS_H

#include "ledger/layout.h"
#include "recorder/loader/loaded.h"

/* Whatever was mapped in the range before is gone. */
void mappings_mapped(struct range range, enum ledger_call call, uintptr_t pc, uintptr_t sp,
                     uintptr_t fp);

/* Take the serial before the call and book after it: by then another thread may have mapped the
 * range again, and its mapping must stay. */
uint64_t mappings_serial(void);
void mappings_unmapped(struct range range, uint64_t serial);

/* An arena of Python's allocator is in no account. A breakdown of resident memory must know it. */
void mappings_note_arena(struct range range, bool is_mapped, uint64_t serial);

#endif

/* Gives each return address its frame id in the ledger, and finds its call frame information.
 *
 * A frame is a module and an offset, so a library that is loaded again elsewhere adds nothing,
 * and another one at the same address is told apart. The caller holds the process's lock.
 */
#ifndef RECORDER_ACCOUNTING_FRAMES_H
#define RECORDER_ACCOUNTING_FRAMES_H

#include "recorder/accounting/image.h"
#include "recorder/loader/loaded.h"
#include "recorder/support/map.h"
#include "recorder/unwind/entry_index.h"

#include <limits.h>

/* Stands for a frame that could not be stored. */
#define FRAME_LOST UINT32_MAX

struct known_module {
    struct range range;
    uintptr_t bias;
    struct cfi_table cfi;
    uint32_t id;
    bool is_recorder;
};

struct indexed_module {
    uint32_t id;
    struct entry_index index;
};

struct frames {
    struct known_module *loaded;
    size_t loaded_count, loaded_capacity;
    /* Kept past an unloading, since threads read the rows without the lock. */
    struct indexed_module *indexed;
    size_t indexed_count, indexed_capacity;
    struct map module_ids, frame_ids;
    _Atomic uint32_t marker; /* Once it is not zero, any thread may read it. */
    char path[PATH_MAX];
};

/* Generated code gets a zeroed module. */
struct known_module frames_module_at(struct frames *frames, struct image *image, uintptr_t address);

/* Well before frames_intern(), whose table is seldom in the cache. */
void frames_prefetch(const struct frames *frames, const struct known_module *module,
                     uintptr_t return_address);

/* Returns zero for the recorder's own frames, which stacks leave out, and the marker for a new
 * one that the ledger's load has no room for. */
uint32_t frames_intern(struct frames *frames, struct image *image,
                       const struct known_module *module, uintptr_t return_address);

/* The frame that stands for those that were cut. */
uint32_t frames_marker(struct frames *frames, struct image *image);

/* After any module was unloaded. */
void frames_forget_addresses(struct frames *frames);

void frames_deinit(struct frames *frames);

#endif

/* Gives each line of Python its frame id in the ledger, and copies its names there, so that a kill
 * loses none. The caller holds the process's lock. */
#ifndef RECORDER_PYTHON_CODE_H
#define RECORDER_PYTHON_CODE_H

#include "recorder/accounting/image.h"

struct python_codes {
    struct known_code *known; /* The latest, by address. */
    struct map name_ids, frame_ids;
};

/* Where a frame stands. Without `code`, it marks an entry or else frames that were cut. */
struct python_place {
    uintptr_t code;
    int32_t offset; /* Of the instruction, in bytes. */
    bool is_entry;
};

/* Needs no lock. Frames that Python's own tracebacks skip have no code. */
struct python_place python_place_of(uintptr_t frame);

/* Returns zero if it cannot be stored, and the marker for a new one that the load has no room for.
 */
uint32_t python_codes_intern(struct python_codes *codes, struct image *image,
                             struct python_place place);

void python_codes_deinit(struct python_codes *codes);

#endif

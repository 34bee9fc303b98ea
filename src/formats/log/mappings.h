/* The live mappings of a logged process, in whole pages of 4 KiB. */
#ifndef FORMATS_LOG_MAPPINGS_H
#define FORMATS_LOG_MAPPINGS_H

#include <glib.h>
#include <stdint.h>

struct log_mapping {
    uint64_t start, end;
    uint32_t owner;
};

/* Told of each part that goes, and of how many parts of its mapping remain: 0, 1 or 2. */
typedef void log_unmapped(struct log_mapping part, int remnants, void *context);

/* A sequence of struct log_mapping in order of address, for g_sequence_free(). */
GSequence *log_mappings_create(void);

struct log_mapping log_mapping_of(uint64_t start, uint64_t size, uint32_t owner);

/* The range must be free, and not empty. */
void log_mappings_add(GSequence *mappings, struct log_mapping mapping);

/* `unmapped` may be NULL. */
void log_mappings_cut(GSequence *mappings, struct log_mapping range, log_unmapped *unmapped,
                      void *context);

#endif

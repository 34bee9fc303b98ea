/* Remembers what a log says of each return address, until its module is unloaded.
 *
 * One thread uses it at a time. A zeroed one is empty.
 */
#ifndef RECORDER_EVENTS_CALLERS_H
#define RECORDER_EVENTS_CALLERS_H

#include "recorder/loader/dynamic.h"
#include "recorder/loader/loaded.h"
#include "recorder/support/map.h"

struct callers {
    struct map places; /* Where in `texts`, by address. */
    struct map link_maps;
    char *texts;
    size_t length, capacity;
};

struct caller {
    uintptr_t address;
    const struct loaded_module *module; /* NULL for generated code. */
    struct dynamic_function function;
};

enum { CALLER_MAX_TEXT = 8192 };

typedef void caller_writer(const struct caller *caller, struct text *text);

/* Adds the address's text, which `writer` makes the first time. For lack of memory adds nothing. */
void callers_add_text(struct callers *callers, uintptr_t address, caller_writer *writer,
                      struct text *text);

/* Call for every free: the loader frees the link_map of each module that it unloads. */
void callers_note_free(struct callers *callers, const void *block);

void callers_deinit(struct callers *callers);

#endif

/* Steps through ELF notes. */
#ifndef PROCESS_CORE_NOTES_H
#define PROCESS_CORE_NOTES_H

#include "base/reader.h"

#include <string.h>

struct note {
    uint32_t type;
    struct reader owner, content;
};

/* False at the end, or with `notes` failed if one is cut short or has no owner, as in zeros. */
static inline bool note_next(struct reader *notes, struct note *note)
{
    if (!reader_left(notes))
        return false;
    uint32_t owner_size = reader_u32(notes), size = reader_u32(notes);
    note->type = reader_u32(notes);
    note->owner = reader_slice(notes, owner_size);
    reader_take(notes, -owner_size % 4);
    note->content = reader_slice(notes, size);
    reader_take(notes, MIN(-size % 4, reader_left(notes)));
    notes->failed |= !owner_size;
    return !notes->failed;
}

static inline bool note_is_of(const struct note *note, const char *owner)
{
    return note->owner.size == strlen(owner) + 1 &&
           memcmp(note->owner.bytes, owner, note->owner.size) == 0;
}

#endif

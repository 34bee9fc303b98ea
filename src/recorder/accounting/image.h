/* Writes one process image's part of the ledger. The caller holds the process's lock.
 *
 * The program can overwrite the ledger, so nothing that steers a write is read back from it.
 * Once the ledger cannot grow, appends return zero and the image says why.
 */
#ifndef RECORDER_ACCOUNTING_IMAGE_H
#define RECORDER_ACCOUNTING_IMAGE_H

#include "recorder/accounting/ledger_file.h"
#include "recorder/support/compiler.h"
#include "recorder/support/map.h"

#include <stdbool.h>
#include <string.h>

struct table_writer {
    uint64_t *link; /* Gets the offset of the next segment. */
    char *next;
    uint32_t count, room, segment_size;
};

struct image {
    struct ledger_image *shared;
    struct ledger_header *header;
    _Atomic uint64_t load;
    uint64_t offset, last_chunk;
    struct chunk free;    /* What is left of the latest chunk. */
    struct chunk *chunks; /* Kept only if the image can be abandoned. */
    size_t chunk_count, chunk_capacity, claimed_bytes;
    uint32_t failure; /* enum ledger_loss */
    struct table_writer tables[LEDGER_TABLE_KINDS];
};

static inline bool image_is_paused(const struct ledger_image *shared)
{
    /* A call that races with the change may fall on either side of it. */
    return RACY(shared->paused) & 1;
}

/* Readers see the image only once it is published. */
bool image_init(struct image *image, struct ledger_header *header);
void image_publish(struct image *image);

/* For memory outside the ledger. The appends add their own. */
void image_add_load(struct image *image, uint64_t load);

/* As ledger_kept_frames(). It needs no lock. */
static inline uint32_t image_kept_frames(const struct image *image)
{
    /* Whatever the others have used, a process can name its first hundred callers or so. */
    enum { OWN_ALLOWANCE = 48 << 10 };
    /* The program may have written over the ledger's. Relaxed, as that is. */
    uint64_t own = atomic_load_explicit(&image->load, memory_order_relaxed);
    uint64_t all = ledger_load(image->header);
    uint32_t kept = ledger_kept_frames(all > own ? all : own);
    return kept ? kept : own < OWN_ALLOWANCE;
}

/* Generated code may bring new frames without end, and must leave room for the others. */
static inline bool image_takes_generated_frames(const struct image *image)
{
    return image_kept_frames(image) >= LEDGER_LONGEST_CUT;
}

/* Needs no lock. */
void image_note_cut(struct image *image);

/* Parts a stopped process's image from the file. Later writes are harmless, and lost. */
void image_abandon(struct image *image);

/* After that, once no thread is at work in its tables. `shared` stays safe to touch. */
void image_deinit(struct image *image);

/* Needs no lock. */
void image_note_loss(struct image *image, enum ledger_loss loss);

/* Returns an empty reference on failure. */
struct ledger_bytes image_add_bytes(struct image *image, const void *bytes, size_t size);

/* For a table that has no room left. */
bool image_add_segment(struct image *image, enum ledger_table_kind kind);

static ALWAYS_INLINE bool image_make_room(struct image *image, enum ledger_table_kind kind)
{
    return LIKELY(image->tables[kind].room) || image_add_segment(image, kind);
}

static ALWAYS_INLINE uint32_t image_publish_entry(struct image *image, enum ledger_table_kind kind)
{
    enum { BYTES_AHEAD = 128 };
    struct table_writer *table = &image->tables[kind];
    table->next += ledger_entry_size(kind);
    table->room--;
    /* Entries come too seldom for the processor to see that they follow one another. */
    __builtin_prefetch(table->next + BYTES_AHEAD, 1);
    /* Pairs with a reader's acquire, so that a counted entry is whole whenever the process dies. */
    atomic_store_explicit(&image->shared->tables[kind].count, ++table->count, memory_order_release);
    return table->count;
}

/* Returns the new entry's id. Inline, since a copy of an unknown size costs more than the rest. */
static ALWAYS_INLINE uint32_t image_append(struct image *image, enum ledger_table_kind kind,
                                           const void *entry)
{
    if (!image_make_room(image, kind))
        return 0;
    memcpy(image->tables[kind].next, entry, ledger_entry_size(kind));
    return image_publish_entry(image, kind);
}

/* Appends the entry unless `ids` has its key, and returns its id. */
uint32_t image_intern(struct image *image, struct map *ids, uint64_t key,
                      enum ledger_table_kind table, const void *entry);

/* Returns a zeroed account, or NULL. */
struct ledger_account *image_add_account(struct image *image, uint32_t site);

/* Returns the ledger's copy, or NULL. */
struct ledger_bar *image_add_bar(struct image *image, struct ledger_bar bar);

#endif

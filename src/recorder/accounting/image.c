#include "recorder/accounting/image.h"

#include "recorder/support/memory.h"
#include "recorder/support/spare_stack.h"

#include <string.h>

/* Small starts keep a short-lived process cheap. */
enum {
    ALIGNMENT = 64,
    WOVEN_PER_SITE = 6,
    FIRST_CHUNK_SIZE = 8 << 10,
    LARGEST_CHUNK_SIZE = 1 << 20,
    FIRST_SEGMENT_SIZE = 512,
    LARGEST_SEGMENT_SIZE = 64 << 10,
};

static struct retired retired_first_chunks;

struct claim {
    struct image *image;
    size_t needed;
};

static void link_chunk(struct image *image)
{
    struct ledger_chunk *chunk = (struct ledger_chunk *)image->free.memory;
    if (!image->shared)
        image->offset = image->free.offset + sizeof *chunk;
    *chunk = (struct ledger_chunk){image->offset, image->free.size, image->last_chunk};
    image->last_chunk = image->free.offset;
    if (image->shared)
        image->shared->last_chunk = image->last_chunk;
    image->free = (struct chunk){(char *)(chunk + 1), image->free.offset + sizeof *chunk,
                                 image->free.size - sizeof *chunk};
}

static void claim_on_spare_stack(void *argument)
{
    struct image *image = ((struct claim *)argument)->image;
    size_t needed = ((struct claim *)argument)->needed + sizeof(struct ledger_chunk);
    size_t size = FIRST_CHUNK_SIZE + image->claimed_bytes / 2;
    if (size > LARGEST_CHUNK_SIZE)
        size = LARGEST_CHUNK_SIZE;
    image->failure = ledger_file_claim(size > needed ? size : needed, &image->free);
    if (image->failure && image->shared)
        image_note_loss(image, image->failure);
    if (!image->failure && image->shared && image->shared->flags & LEDGER_IMAGE_ATTACHED &&
        memory_reserve(&image->chunks, &image->chunk_capacity, image->chunk_count + 1,
                       sizeof *image->chunks))
        image->chunks[image->chunk_count++] = image->free;
    image->claimed_bytes += size;
    if (!image->failure && !image->shared)
        ledger_file_move(&image->free, &retired_first_chunks);
    if (!image->failure)
        link_chunk(image);
}

static bool claim_chunk(struct image *image, size_t needed)
{
    if (!image->failure)
        spare_stack_call(claim_on_spare_stack, &(struct claim){image, needed});
    return !image->failure;
}

/* Takes `wanted` bytes, or the rest of the chunk if that has at least `needed`. */
static struct chunk carve(struct image *image, size_t needed, size_t wanted)
{
    if (image->free.size < needed && !claim_chunk(image, needed))
        return (struct chunk){0};
    struct chunk piece = image->free;
    wanted = (wanted + ALIGNMENT - 1) & -(size_t)ALIGNMENT;
    if (piece.size > wanted)
        piece.size = wanted;
    image->free.memory += piece.size;
    image->free.offset += piece.size;
    image->free.size -= piece.size;
    return piece;
}

bool image_init(struct image *image, struct ledger_header *header)
{
    image->header = header;
    struct chunk piece = carve(image, sizeof *image->shared, sizeof *image->shared);
    if (!piece.memory)
        return false;
    image->shared = (struct ledger_image *)piece.memory;
    image->shared->last_chunk = image->last_chunk;
    if (ledger_load(header) >= LEDGER_FULL_LOAD / 2 && header->images < LEDGER_EARLY_IMAGES)
        header->images = LEDGER_EARLY_IMAGES;
    if (header->images++ >= LEDGER_EARLY_IMAGES)
        image->shared->flags = LEDGER_IMAGE_LATE;
    image_add_load(image, LEDGER_LOAD_OF_IMAGE);
    for (int table = 0; table < LEDGER_TABLE_KINDS; table++)
        image->tables[table] = (struct table_writer){
            .link = &image->shared->tables[table].first_segment,
            .segment_size = FIRST_SEGMENT_SIZE,
        };
    return true;
}

void image_publish(struct image *image)
{
    struct ledger_header *header = image->header;
    /* The release pairs with a reader's acquire of newest_image. */
    image->shared->previous = atomic_load_explicit(&header->newest_image, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&header->newest_image, &image->shared->previous,
                                                  image->offset, memory_order_release,
                                                  memory_order_relaxed)) {
    }
}

void image_abandon(struct image *image)
{
    memory_blank((struct ledger_chunk *)image->shared - 1, FIRST_CHUNK_SIZE);
    for (size_t i = 0; i < image->chunk_count; i++)
        memory_blank(image->chunks[i].memory, image->chunks[i].size);
}

void image_deinit(struct image *image)
{
    retired_add(&retired_first_chunks, (struct ledger_chunk *)image->shared - 1);
    for (size_t i = 0; i < image->chunk_count; i++)
        memory_destroy(image->chunks[i].memory, image->chunks[i].size);
    memory_destroy(image->chunks, image->chunk_capacity * sizeof *image->chunks);
}

void image_note_loss(struct image *image, enum ledger_loss loss)
{
    /* Relaxed: the bits stand alone. */
    atomic_fetch_or_explicit(&image->shared->losses, loss, memory_order_relaxed);
}

void image_note_cut(struct image *image)
{
    if (!(image->shared->flags & LEDGER_IMAGE_STACKS_CUT))
        image->shared->flags |= LEDGER_IMAGE_STACKS_CUT;
}

void image_add_load(struct image *image, uint64_t load)
{
    image->header->load += load;
    image->shared->load = atomic_fetch_add(&image->load, load) + load;
}

static uint32_t load_of_entry(const struct image *image, enum ledger_table_kind kind)
{
    static const uint16_t loads[LEDGER_TABLE_KINDS] = {
        [LEDGER_MODULES] = LEDGER_LOAD_OF_FRAME,
        [LEDGER_FRAMES] = LEDGER_LOAD_OF_FRAME,
        [LEDGER_STACKS] = LEDGER_LOAD_OF_STACK,
        [LEDGER_PYTHON_NAMES] = LEDGER_LOAD_OF_FRAME,
        [LEDGER_PYTHON_FRAMES] = LEDGER_LOAD_OF_FRAME,
        [LEDGER_PYTHON_STACKS] = LEDGER_LOAD_OF_STACK + LEDGER_LOAD_OF_WOVEN_STACK,
        [LEDGER_SITES] = LEDGER_LOAD_OF_SITE,
        [LEDGER_ACCOUNTS] = LEDGER_LOAD_OF_ACCOUNT,
        [LEDGER_BARS] = LEDGER_LOAD_OF_BAR,
    };
    bool is_woven = kind == LEDGER_SITES && image->tables[LEDGER_PYTHON_STACKS].count;
    return loads[kind] + (is_woven ? WOVEN_PER_SITE * LEDGER_LOAD_OF_WOVEN_STACK : 0);
}

struct ledger_bytes image_add_bytes(struct image *image, const void *bytes, size_t size)
{
    struct chunk piece = size ? carve(image, size, size) : (struct chunk){0};
    if (!piece.memory)
        return (struct ledger_bytes){0};
    memcpy(piece.memory, bytes, size);
    image_add_load(image, piece.size);
    return (struct ledger_bytes){piece.offset, size};
}

bool image_add_segment(struct image *image, enum ledger_table_kind kind)
{
    struct table_writer *table = &image->tables[kind];
    if (table->count >= INT32_MAX) {
        image_note_loss(image, LEDGER_LOSS_CAPACITY);
        return false;
    }
    struct ledger_segment *segment;
    struct chunk piece =
        carve(image, sizeof *segment + ledger_entry_size(kind), table->segment_size);
    if (!piece.memory)
        return false;
    segment = (struct ledger_segment *)piece.memory;
    segment->capacity = table->room = (piece.size - sizeof *segment) / ledger_entry_size(kind);
    /* By the segment, to spare each entry. Most of a first one stays empty. */
    if (table->count)
        image_add_load(image, (uint64_t)table->room * load_of_entry(image, kind));
    *table->link = piece.offset;
    table->link = &segment->next;
    table->next = (char *)(segment + 1);
    if (table->segment_size < LARGEST_SEGMENT_SIZE)
        table->segment_size *= 2;
    return true;
}

uint32_t image_intern(struct image *image, struct map *ids, uint64_t key,
                      enum ledger_table_kind table, const void *entry)
{
    uint32_t id = map_get(ids, key);
    if (id)
        return id;
    if (!map_make_room(ids)) {
        image_note_loss(image, LEDGER_LOSS_NO_MEMORY);
        return 0;
    }
    id = image_append(image, table, entry);
    if (id)
        map_put(ids, key, id);
    return id;
}

struct ledger_account *image_add_account(struct image *image, uint32_t site)
{
    if (!image_make_room(image, LEDGER_ACCOUNTS) ||
        !image_append(image, LEDGER_ACCOUNT_SITES, &site))
        return NULL;
    struct ledger_account *account = (struct ledger_account *)image->tables[LEDGER_ACCOUNTS].next;
    image_publish_entry(image, LEDGER_ACCOUNTS);
    return account;
}

struct ledger_bar *image_add_bar(struct image *image, struct ledger_bar bar)
{
    return image_kept_frames(image) && image_append(image, LEDGER_BARS, &bar)
               ? (struct ledger_bar *)image->tables[LEDGER_BARS].next - 1
               : NULL;
}

/* Merges the modules, frames and stacks of a ledger's images into one profile, so that alike
 * processes share them. */
#ifndef FORMATS_LEDGER_STACKS_H
#define FORMATS_LEDGER_STACKS_H

#include "formats/ledger/file.h"
#include "formats/ledger/stack_index.h"

struct stack_merger {
    struct profile *profile;
    GHashTable *modules; /* By identity. */
    GPtrArray *frames;   /* For each module, a table by address. */
    GHashTable *lines;   /* Python's frames, by their struct location. */
    struct stack_index stacks;
    struct frame_id cut_marker;
};

/* One image's ids in the profile (uint32_t), indexed by the ledger's. Zero is none, or damaged. */
struct id_map {
    GArray *modules, *frames, *stacks;
    /* The stacks past those in `stacks`, which were all new and so have consecutive ids. */
    uint32_t new_stack_count, first_new_stack;
    bool has_cut_stacks;
};

/* The profile must have no modules yet. */
void stack_merger_init(struct stack_merger *merger, struct profile *profile);
void stack_merger_deinit(struct stack_merger *merger);

void id_map_init(struct id_map *map);
void id_map_deinit(struct id_map *map);

static inline uint32_t id_map_get(const GArray *ids, uint32_t ledger_id)
{
    return ledger_id < ids->len ? g_array_index(ids, uint32_t, ledger_id) : 0;
}

static inline struct stack_id id_map_stack(const struct id_map *map, uint32_t ledger_id)
{
    uint32_t past = ledger_id - map->stacks->len;
    if (ledger_id < map->stacks->len)
        return (struct stack_id){g_array_index(map->stacks, uint32_t, ledger_id)};
    return (struct stack_id){past < map->new_stack_count ? map->first_new_stack + past : 0};
}

/* Adds the modules and frames that `map` does not hold yet. False if any is damaged. */
bool stack_merger_add_frames(struct stack_merger *merger, struct ledger_file *file,
                             const struct image *image, struct id_map *map);

/* Adds all of an image's stacks, after its frames. The image added last is never indexed, so it
 * pays to leave the largest until then. False if any is damaged. */
bool stack_merger_add_stacks(struct stack_merger *merger, struct ledger_file *file,
                             const struct image *image, struct id_map *map);

/* Adds a Python frame, unless the profile has it. Its strings are the profile's. */
struct frame_id stack_merger_add_python_frame(struct stack_merger *merger, struct location line);

uint32_t stack_merger_cut_marker(struct stack_merger *merger);

/* Returns the id here of another profile's frame, which must not have been symbolized. Unless it
 * `may_add`, a new one becomes the marker. */
uint32_t stack_merger_copy_frame(struct stack_merger *merger, const struct profile *from,
                                 struct frame_id id, bool may_add);

/* Replaces each frame's id by that of the stack that ends in it, which is added if it is new. The
 * first frame is called by `caller`, and calls the second. */
void stack_merger_add_path(struct stack_merger *merger, struct stack_id caller, uint32_t *ids,
                           size_t count);

#endif

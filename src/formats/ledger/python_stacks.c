#include "formats/ledger/python_stacks.h"

#include <limits.h>

enum { FRAMES_PER_ENTRY = 256, MOST_FRAMES = 2 * LEDGER_MAX_DEPTH };
_Static_assert((int)MOST_FRAMES <= PROFILE_MAX_DEPTH, "a profile has room for both stacks");

#define NO_PARTNER UINT32_MAX

/* The other stack goes on after a native frame of the evaluator, and after a Python entry. */
struct strand_frame {
    uint32_t id; /* The profile's. Zero if it only marks an entry. */
    bool hands_over, is_sound;
};

/* A native stack or a Python one. */
struct strand {
    uint32_t caller, frame;
    uint32_t partner,
        woven;      /* The other kind's stack that it was last woven with, and the result. */
    uint16_t depth; /* Zero if it is damaged. */
    bool hands_over;
};

static GPtrArray *read_names(struct profile *profile, struct ledger_file *file,
                             const struct image *image, bool *sound)
{
    g_autoptr(GArray) stored = g_array_new(FALSE, FALSE, sizeof(struct ledger_bytes));
    *sound &= ledger_file_extend(file, image, LEDGER_PYTHON_NAMES, stored);
    GPtrArray *names = g_ptr_array_new();
    g_ptr_array_add(names, NULL);
    for (uint32_t i = 0; i < stored->len; i++) {
        g_autofree char *name =
            ledger_file_bytes(file, g_array_index(stored, struct ledger_bytes, i), PATH_MAX);
        *sound &= name != NULL;
        g_ptr_array_add(names, (char *)profile_intern(profile, name));
    }
    return names;
}

static GArray *frames_create(void)
{
    return g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct strand_frame)), 1);
}

static GArray *read_python_frames(struct stack_merger *merger, struct ledger_file *file,
                                  const struct image *image, bool *sound)
{
    g_autoptr(GArray) stored = g_array_new(FALSE, FALSE, sizeof(struct ledger_python_frame));
    *sound &= ledger_file_extend(file, image, LEDGER_PYTHON_FRAMES, stored);
    g_autoptr(GPtrArray) names = read_names(merger->profile, file, image, sound);
    GArray *frames = frames_create();
    for (uint32_t i = 0; i < stored->len; i++) {
        struct ledger_python_frame raw = g_array_index(stored, struct ledger_python_frame, i);
        struct strand_frame frame = {.hands_over = raw.is_entry,
                                     .is_sound = raw.name < names->len && raw.file < names->len};
        if (frame.is_sound && names->pdata[raw.name]) {
            struct location location = {.function = names->pdata[raw.name],
                                        .file = names->pdata[raw.file],
                                        .line = raw.line};
            frame.id = stack_merger_add_python_frame(merger, location).index;
        } else if (!raw.name && !raw.is_entry) {
            frame.id = stack_merger_cut_marker(merger);
        }
        g_array_append_val(frames, frame);
    }
    return frames;
}

static bool is_evaluator(const struct profile *profile, const struct ledger_python *python,
                         struct frame_id id)
{
    const struct frame *frame = profile_frame(profile, id);
    const struct module *module = profile_module(profile, frame->module);
    uint64_t from_start = module->bias + frame->address - 1 - module->start;
    const struct ledger_range *own = &python->module;
    return module->interpreter && module->end - module->start == own->end - own->start &&
           ledger_python_evaluates(python, own->start + from_start);
}

static GArray *describe_native_frames(const struct profile *profile, const struct image *image,
                                      const struct id_map *map)
{
    GArray *frames = frames_create();
    for (uint32_t i = 1; i < map->frames->len; i++) {
        struct frame_id id = {id_map_get(map->frames, i)};
        struct strand_frame frame = {id.index, is_evaluator(profile, &image->python, id), id.index};
        g_array_append_val(frames, frame);
    }
    return frames;
}

static GArray *read_strands(struct table_cursor cursor, const GArray *frames, bool *sound)
{
    struct ledger_stack batch[LEDGER_BATCH_BYTES / sizeof(struct ledger_stack)];
    uint64_t expected = MIN(cursor.remaining, cursor.file->budget / sizeof *batch);
    GArray *table = g_array_sized_new(FALSE, FALSE, sizeof(struct strand), expected + 1);
    g_array_append_vals(table, &(struct strand){0}, 1);
    for (size_t count; (count = table_cursor_read(&cursor, batch)) > 0;) {
        uint32_t id = table->len;
        struct strand *strands = (struct strand *)g_array_set_size(table, id + count)->data;
        for (const struct ledger_stack *entry = batch; entry < batch + count; entry++, id++) {
            struct strand_frame frame = g_array_index(
                frames, struct strand_frame, entry->frame < frames->len ? entry->frame : 0);
            uint16_t above = entry->caller < id ? strands[entry->caller].depth : 0;
            bool is_sound = frame.is_sound && (above || !entry->caller) && above < LEDGER_MAX_DEPTH;
            strands[id] = (struct strand){entry->caller, frame.id, NO_PARTNER,
                                          .depth = is_sound ? above + 1 : 0, frame.hands_over};
            *sound &= is_sound;
        }
    }
    *sound &= !cursor.failed;
    return table;
}

bool python_stacks_init(struct python_stacks *stacks, struct stack_merger *merger,
                        struct ledger_file *file, const struct image *image,
                        const struct id_map *map)
{
    bool sound = true;
    g_autoptr(GArray) native_frames = describe_native_frames(merger->profile, image, map);
    g_autoptr(GArray) python_frames = read_python_frames(merger, file, image, &sound);
    GArray *native =
        read_strands(table_cursor_start(file, image, LEDGER_STACKS, 0), native_frames, &sound);
    GArray *python = read_strands(table_cursor_start(file, image, LEDGER_PYTHON_STACKS, 0),
                                  python_frames, &sound);
    *stacks =
        (struct python_stacks){merger,
                               native,
                               python,
                               g_new(struct strand *, MOST_FRAMES),
                               g_new(uint32_t, MOST_FRAMES),
                               .budget = FRAMES_PER_ENTRY * ((uint64_t)native->len + python->len)};
    return sound;
}

void python_stacks_deinit(struct python_stacks *stacks)
{
    g_clear_pointer(&stacks->native, g_array_unref);
    g_clear_pointer(&stacks->python, g_array_unref);
    g_clear_pointer(&stacks->strands, g_free);
    g_clear_pointer(&stacks->ids, g_free);
}

static bool holds(const GArray *strands, uint32_t id)
{
    return !id || (id < strands->len && g_array_index(strands, struct strand, id).depth);
}

/* Each pair of stacks may weave into new frames, which the recorder's load cannot foresee. */
static uint32_t kept_frames(const struct profile *profile)
{
    return ledger_kept_frames((uint64_t)profile->stacks->len * LEDGER_LOAD_OF_WOVEN_STACK +
                              (uint64_t)profile->sites->len * LEDGER_LOAD_OF_SITE / 2);
}

static struct stack_id add_cut(struct python_stacks *stacks, uint32_t kept)
{
    uint32_t *ids = stacks->ids + MOST_FRAMES - kept - 1;
    ids[0] = stack_merger_cut_marker(stacks->merger);
    stack_merger_add_path(stacks->merger, (struct stack_id){0}, ids, kept + 1);
    stacks->has_cut = true;
    return (struct stack_id){ids[kept]};
}

struct stack_id python_stacks_weave(struct python_stacks *stacks, struct ledger_site site)
{
    uint32_t native = site.stack, python = site.python_stack;
    stacks->budget += FRAMES_PER_ENTRY;
    if (!holds(stacks->native, native) || !holds(stacks->python, python))
        return (struct stack_id){0};
    struct stack_id known = {0};
    size_t first = MOST_FRAMES;
    bool pythons_turn = false;
    for (; (native || python) && stacks->budget; stacks->budget--) {
        pythons_turn = python && (pythons_turn || !native);
        uint32_t *own = pythons_turn ? &python : &native, partner = pythons_turn ? native : python;
        struct strand *strand =
            &g_array_index(pythons_turn ? stacks->python : stacks->native, struct strand, *own);
        if (strand->partner == partner) {
            known.index = strand->woven;
            native = python = 0;
            break;
        }
        if (strand->frame) {
            strand->partner = partner;
            stacks->strands[--first] = strand;
            stacks->ids[first] = strand->frame;
        }
        *own = strand->caller;
        pythons_turn ^= strand->hands_over;
    }
    uint32_t kept = kept_frames(stacks->merger->profile);
    if (native || python || MOST_FRAMES - first > kept) {
        for (size_t i = first; i < MOST_FRAMES; i++)
            stacks->strands[i]->partner = NO_PARTNER;
        return native || python ? (struct stack_id){0} : add_cut(stacks, kept);
    }
    stack_merger_add_path(stacks->merger, known, stacks->ids + first, MOST_FRAMES - first);
    for (size_t i = first; i < MOST_FRAMES; i++)
        known.index = stacks->strands[i]->woven = stacks->ids[i];
    return known;
}

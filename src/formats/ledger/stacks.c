#include "formats/ledger/stacks.h"

#include "base/copy.h"
#include "base/pair_index.h"
#include "base/text.h"

#include <elf.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

enum { LONGEST_BUILD_ID = 256, MOST_RESERVED_STACKS = 1 << 26 };

static guint line_hash(gconstpointer key)
{
    const struct location *line = key;
    return (g_direct_hash(line->function) * 31 + g_direct_hash(line->file)) * 8191 + line->line;
}

static gboolean line_equal(gconstpointer left, gconstpointer right)
{
    const struct location *a = left, *b = right;
    return a->function == b->function && a->file == b->file && a->line == b->line;
}

void stack_merger_init(struct stack_merger *merger, struct profile *profile)
{
    *merger = (struct stack_merger){
        .profile = profile,
        .modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .frames = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref),
        .lines = g_hash_table_new_full(line_hash, line_equal, g_free, NULL),
    };
}

void stack_merger_deinit(struct stack_merger *merger)
{
    g_clear_pointer(&merger->modules, g_hash_table_unref);
    g_clear_pointer(&merger->frames, g_ptr_array_unref);
    g_clear_pointer(&merger->lines, g_hash_table_unref);
    stack_index_deinit(&merger->stacks);
}

static GArray *ids_create(void)
{
    const uint32_t none = 0;
    return g_array_append_val(g_array_new(FALSE, FALSE, sizeof none), none);
}

void id_map_init(struct id_map *map)
{
    *map = (struct id_map){ids_create(), ids_create(), .stacks = ids_create()};
}

void id_map_deinit(struct id_map *map)
{
    g_clear_pointer(&map->modules, g_array_unref);
    g_clear_pointer(&map->frames, g_array_unref);
    g_clear_pointer(&map->stacks, g_array_unref);
}

static char *identity_of(struct module module)
{
    return g_strdup_printf("%d %" PRIu64 " %s %s\n%s", module.generated, module.modified_ns,
                           module.build_id ? module.build_id : "", module.path,
                           module.exports ? module.exports : "");
}

static uint32_t merge_module(struct stack_merger *merger, struct module module)
{
    g_autofree char *identity = identity_of(module);
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(merger->modules, identity));
    if (id)
        return id;
    module.exports = profile_intern(merger->profile, module.exports);
    module.path = profile_intern(merger->profile, module.path);
    module.build_id = profile_intern(merger->profile, module.build_id);
    id = profile_add_module(merger->profile, module).index;
    g_hash_table_insert(merger->modules, g_steal_pointer(&identity), GUINT_TO_POINTER(id));
    g_ptr_array_add(merger->frames, pair_index_create());
    return id;
}

/* As struct module has them, or NULL. */
static char *read_exports(const struct ledger_file *file, const struct ledger_module *entry)
{
    g_autofree Elf64_Sym *symbols =
        (Elf64_Sym *)ledger_file_bytes(file, entry->exports, LEDGER_MAX_EXPORT_BYTES);
    g_autofree char *names = ledger_file_bytes(file, entry->export_names, LEDGER_MAX_EXPORT_BYTES);
    if (!symbols || !names)
        return NULL;
    GString *lines = g_string_new(NULL);
    /* Any number of symbols may share one long name. */
    size_t most_bytes = 4 * (entry->exports.size + entry->export_names.size);
    for (size_t i = 0; i < entry->exports.size / sizeof *symbols && lines->len < most_bytes; i++) {
        const Elf64_Sym *symbol = &symbols[i];
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
            symbol->st_name >= entry->export_names.size)
            continue;
        const char *name = names + symbol->st_name;
        g_string_append_printf(lines, "%" PRIx64 " %" PRIx64 " %.*s\n", symbol->st_value,
                               symbol->st_size, (int)strcspn(name, "\n"), name);
    }
    return g_string_free(lines, lines->len == 0);
}

static uint32_t read_module(struct stack_merger *merger, const struct ledger_file *file,
                            const struct ledger_module *entry)
{
    g_autofree char *path = ledger_file_bytes(file, entry->path, PATH_MAX);
    g_autofree char *build_id = ledger_file_bytes(file, entry->build_id, LONGEST_BUILD_ID);
    if (!path || !build_id)
        return 0;
    g_autofree char *hex = text_of_bytes(build_id, entry->build_id.size);
    /* Its exports tell a module from others only if nothing else does. */
    g_autofree char *exports = hex[0] || entry->modified_ns ? NULL : read_exports(file, entry);
    uint32_t id = merge_module(merger, (struct module){.path = path,
                                                       .build_id = hex[0] ? hex : NULL,
                                                       .modified_ns = entry->modified_ns,
                                                       .bias = entry->bias,
                                                       .start = entry->start,
                                                       .end = entry->end,
                                                       .code_start = entry->code_start,
                                                       .code_end = entry->code_end,
                                                       .code_offset = entry->code_offset,
                                                       .exports = exports});
    struct module *module = profile_module(merger->profile, (struct module_id){id});
    if (!module->exports && !exports) {
        exports = read_exports(file, entry);
        module->exports = profile_intern(merger->profile, exports);
    }
    return id;
}

static bool add_modules(struct stack_merger *merger, struct ledger_file *file,
                        const struct image *image, struct id_map *map)
{
    struct ledger_module batch[LEDGER_BATCH_BYTES / sizeof(struct ledger_module)];
    struct table_cursor cursor =
        table_cursor_start(file, image, LEDGER_MODULES, map->modules->len - 1);
    bool sound = true;
    for (size_t count; (count = table_cursor_read(&cursor, batch)) > 0;) {
        for (size_t i = 0; i < count; i++) {
            uint32_t id = read_module(merger, file, &batch[i]);
            sound &= id != 0;
            g_array_append_val(map->modules, id);
            if (id && image->python.state == LEDGER_PYTHON_FOLLOWED &&
                batch[i].start == image->python.module.start)
                profile_module(merger->profile, (struct module_id){id})->interpreter = true;
        }
    }
    return sound && !cursor.failed;
}

static uint32_t merge_frame(struct stack_merger *merger, uint32_t module, uint64_t address)
{
    if (!module)
        return 0;
    GHashTable *frames = g_ptr_array_index(merger->frames, module - 1);
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(frames, GSIZE_TO_POINTER(address)));
    if (id)
        return id;
    struct frame frame = {.module = {module}, .address = address};
    id = profile_add_frame(merger->profile, frame).index;
    g_hash_table_insert(frames, GSIZE_TO_POINTER(address), GUINT_TO_POINTER(id));
    return id;
}

uint32_t stack_merger_cut_marker(struct stack_merger *merger)
{
    struct profile *profile = merger->profile;
    if (!merger->cut_marker.index) {
        struct location name = {.function = profile_intern(profile, CUT_MARKER)};
        struct frame frame = {.first_location = profile_add_location(profile, name),
                              .location_count = 1};
        merger->cut_marker = profile_add_frame(profile, frame);
    }
    return merger->cut_marker.index;
}

struct frame_id stack_merger_add_python_frame(struct stack_merger *merger, struct location line)
{
    struct frame_id id = {GPOINTER_TO_UINT(g_hash_table_lookup(merger->lines, &line))};
    if (id.index)
        return id;
    struct frame frame = {.python = true,
                          .first_location = profile_add_location(merger->profile, line),
                          .location_count = 1};
    id = profile_add_frame(merger->profile, frame);
    g_hash_table_insert(merger->lines, copy_of(&line, sizeof line), GUINT_TO_POINTER(id.index));
    return id;
}

uint32_t stack_merger_copy_frame(struct stack_merger *merger, const struct profile *from,
                                 struct frame_id id, bool may_add)
{
    const struct frame *frame = profile_frame(from, id);
    if (frame->python) {
        struct location line = *profile_location(from, frame->first_location);
        line.function = profile_intern(merger->profile, line.function);
        line.file = profile_intern(merger->profile, line.file);
        if (may_add || g_hash_table_contains(merger->lines, &line))
            return stack_merger_add_python_frame(merger, line).index;
    } else if (frame->module.index) {
        struct module module = *profile_module(from, frame->module);
        module.exports = module.build_id || module.modified_ns ? NULL : module.exports;
        g_autofree char *identity = identity_of(module);
        uint32_t own = may_add ? merge_module(merger, module)
                               : GPOINTER_TO_UINT(g_hash_table_lookup(merger->modules, identity));
        if (may_add || (own && g_hash_table_contains(merger->frames->pdata[own - 1],
                                                     GSIZE_TO_POINTER(frame->address))))
            return merge_frame(merger, own, frame->address);
    }
    return stack_merger_cut_marker(merger);
}

static uint32_t read_frame(struct stack_merger *merger, const struct image *image,
                           struct id_map *map, struct ledger_frame entry)
{
    if (entry.module)
        return merge_frame(merger, id_map_get(map->modules, entry.module), entry.address);
    if (!entry.address) {
        map->has_cut_stacks = true;
        return stack_merger_cut_marker(merger);
    }
    g_autofree char *perf_map = g_strdup_printf("/tmp/perf-%u.map", image->pid);
    uint32_t module = merge_module(merger, (struct module){.path = perf_map, .generated = true});
    return merge_frame(merger, module, entry.address);
}

bool stack_merger_add_frames(struct stack_merger *merger, struct ledger_file *file,
                             const struct image *image, struct id_map *map)
{
    bool sound = add_modules(merger, file, image, map);
    struct ledger_frame batch[LEDGER_BATCH_BYTES / sizeof(struct ledger_frame)];
    struct table_cursor cursor =
        table_cursor_start(file, image, LEDGER_FRAMES, map->frames->len - 1);
    for (size_t count; (count = table_cursor_read(&cursor, batch)) > 0;) {
        for (size_t i = 0; i < count; i++) {
            uint32_t id = read_frame(merger, image, map, batch[i]);
            sound &= id != 0;
            g_array_append_val(map->frames, id);
        }
    }
    return sound && !cursor.failed;
}

void stack_merger_add_path(struct stack_merger *merger, struct stack_id caller, uint32_t *ids,
                           size_t count)
{
    GArray *table = merger->profile->stacks;
    uint32_t next = table->len;
    for (uint32_t id; count > 0; count--, caller.index = *ids++ = id) {
        id = stack_index_find(&merger->stacks, (const struct stack *)table->data, next,
                              (struct stack){caller, {*ids}});
        if (!id)
            break;
    }
    struct stack *stacks = (struct stack *)g_array_set_size(table, next + count)->data;
    for (; count > 0; count--, caller.index = *ids++ = next++)
        stacks[next] = (struct stack){caller, {*ids}};
}

/* A library that was loaded twice has two sets of frames, which merge into one. */
static bool frames_are_distinct(const GArray *frames)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    uint32_t highest = 0;
    bool ascending = true;
    for (uint32_t i = 1; i < frames->len && ascending; i++) {
        ascending = g_array_index(frames, uint32_t, i) > highest;
        highest = g_array_index(frames, uint32_t, i);
    }
    for (uint32_t i = 1; i < frames->len && !ascending; i++)
        if (!g_hash_table_add(seen, GUINT_TO_POINTER(g_array_index(frames, uint32_t, i))))
            return false;
    return true;
}

/* For a stack that is not new, or is damaged. */
static void list_stack(struct id_map *map, uint32_t id)
{
    uint32_t listed = map->stacks->len, count = map->new_stack_count;
    uint32_t *ids = (uint32_t *)g_array_set_size(map->stacks, listed + count + 1)->data + listed;
    for (uint32_t i = 0; i < count; i++)
        ids[i] = map->first_new_stack + i;
    ids[count] = id;
    map->first_new_stack += count;
    map->new_stack_count = 0;
}

/* Looks for each stack among those below `limit`, which may be past the last. `depths` is by the
 * ledger's id. */
static bool add_batch(struct stack_merger *merger, const struct ledger_stack *batch, size_t count,
                      struct id_map *map, uint16_t *depths, uint32_t limit)
{
    GArray *table = merger->profile->stacks;
    uint32_t next = table->len;
    struct stack *stacks = (struct stack *)g_array_set_size(table, next + count)->data;
    /* Copies, so that no store can seem to change them. */
    const GArray frames = *map->frames;
    GArray listed = *map->stacks;
    uint32_t own = listed.len + map->new_stack_count, new_shift = next - own;
    bool sound = true;
    for (const struct ledger_stack *entry = batch; entry < batch + count; entry++, own++) {
        uint32_t caller = entry->caller >= own          ? 0
                          : entry->caller >= listed.len ? entry->caller + new_shift
                                                        : id_map_get(&listed, entry->caller);
        struct stack stack = {{caller}, {id_map_get(&frames, entry->frame)}};
        uint32_t depth = caller ? depths[entry->caller] + 1U : 1, id = 0;
        depths[own] = depth;
        if (G_UNLIKELY(!stack.frame.index || (!caller && entry->caller) ||
                       depth > PROFILE_MAX_DEPTH)) {
            sound = false;
        } else if (caller >= limit ||
                   !(id = stack_index_find(&merger->stacks, stacks, MIN(limit, next), stack))) {
            stacks[next++] = stack;
            continue;
        }
        map->new_stack_count = own - listed.len;
        list_stack(map, id);
        listed = *map->stacks;
        new_shift--;
    }
    map->new_stack_count = own - listed.len;
    g_array_set_size(table, next);
    return sound;
}

/* Growing by steps would leave as much again behind, freed but resident. */
static void reserve(GArray **table, bool is_cleared, size_t more)
{
    if (more <= (*table)->len)
        return;
    GArray *larger = g_array_sized_new(FALSE, is_cleared, g_array_get_element_size(*table),
                                       (*table)->len + more);
    g_array_append_vals(larger, (*table)->data, (*table)->len);
    g_array_unref(*table);
    *table = larger;
}

bool stack_merger_add_stacks(struct stack_merger *merger, struct ledger_file *file,
                             const struct image *image, struct id_map *map)
{
    /* An image's own stacks are distinct if its frames are, so only older ones can match. */
    uint32_t limit = frames_are_distinct(map->frames) ? merger->profile->stacks->len : UINT32_MAX;
    struct ledger_stack batch[LEDGER_BATCH_BYTES / sizeof(struct ledger_stack)];
    struct table_cursor cursor = table_cursor_start(file, image, LEDGER_STACKS, 0);
    g_autoptr(GArray) depths = g_array_new(FALSE, FALSE, sizeof(uint16_t));
    size_t expected = MIN(table_cursor_most_stored(&cursor), MOST_RESERVED_STACKS);
    reserve(&merger->profile->stacks, true, expected);
    reserve(&depths, false, expected + 1);
    map->first_new_stack = merger->profile->stacks->len;
    bool sound = true;
    for (size_t count; (count = table_cursor_read(&cursor, batch)) > 0;) {
        g_array_set_size(depths, map->stacks->len + map->new_stack_count + count);
        sound &= add_batch(merger, batch, count, map, (uint16_t *)depths->data, limit);
    }
    return sound && !cursor.failed;
}

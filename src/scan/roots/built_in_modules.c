#include "scan/roots/built_in_modules.h"

#include "formats/ledger/built_ins.h"
#include "process/procfs/proc_file.h"
#include "scan/hold/thread_suspend.h"

#include <sys/stat.h>

enum { WORD = sizeof(uint64_t), MOST_FORKS = 4096 };

void built_in_cache_init(struct built_in_cache *cache, const struct symbolizer_options *options)
{
    *cache = (struct built_in_cache){
        options, g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                       (GDestroyNotify)allocator_variables_destroy)};
}

void built_in_cache_deinit(struct built_in_cache *cache)
{
    g_clear_pointer(&cache->by_file, g_hash_table_unref);
}

static const struct allocator_variables *variables_of(struct built_in_cache *cache,
                                                      const char *path, const struct stat *file)
{
    g_autofree char *key =
        g_strdup_printf("%ju %ju %jd.%ld", (uintmax_t)file->st_dev, (uintmax_t)file->st_ino,
                        (intmax_t)file->st_ctim.tv_sec, file->st_ctim.tv_nsec);
    struct allocator_variables *variables = g_hash_table_lookup(cache->by_file, key);
    if (!variables) {
        variables = allocator_variables_create(path, cache->options);
        g_hash_table_insert(cache->by_file, g_steal_pointer(&key), variables);
    }
    return variables;
}

/* Returns whether the process has the file mapped. One that it only reads matches no segments. */
static bool add_file(GArray *modules, struct built_in_cache *cache, const char *path,
                     const struct address_space *space)
{
    struct stat file;
    bool is_mapped = false;
    for (uint32_t i = stat(path, &file) == 0 ? 0 : UINT32_MAX; i < space->map.areas->len; i++) {
        const struct smaps_area *area = smaps_area(&space->map, i);
        Elf64_Phdr segments[MOST_SEGMENTS];
        if (area->inode != file.st_ino || area->offset || (i && area[-1].inode == area->inode) ||
            i + 1 == space->map.areas->len || area[1].inode != area->inode ||
            !address_space_segments(space, area->start, segments))
            continue;
        is_mapped = true;
        struct built_in_module module = {variables_of(cache, path, &file), area->start,
                                         area->start - (segments->p_vaddr - segments->p_offset)};
        if (!built_in_module_at(modules, module.start))
            g_array_append_val(modules, module);
    }
    return is_mapped;
}

/* The process may have another root folder, or the only copy of its program. */
static void add_module(GArray *modules, struct built_in_cache *cache, const char *path,
                       const struct address_space *space)
{
    g_autofree char *rooted = proc_rooted(space->pid, path);
    g_autofree char *program = proc_path(space->pid, "exe");
    if (!add_file(modules, cache, path, space) && !add_file(modules, cache, rooted, space))
        add_file(modules, cache, program, space);
}

GArray *built_in_modules_list(struct built_in_cache *cache, struct ledger_file *file,
                              const struct image *image, const struct address_space *space)
{
    GArray *modules = g_array_new(FALSE, FALSE, sizeof(struct built_in_module));
    struct image ancestor = *image;
    for (int forks = 0; forks < MOST_FORKS; forks++) {
        g_autoptr(GArray) list = built_ins_read(file, &ancestor, &(bool){false});
        for (guint i = 0; i < list->len; i++)
            if (built_in_serves_heap(&g_array_index(list, struct built_in, i)))
                add_module(modules, cache, g_array_index(list, struct built_in, i).module, space);
        if (!ancestor.forked_from || !ledger_file_image(file, ancestor.forked_from, &ancestor))
            break;
    }
    return modules;
}

const struct built_in_module *built_in_module_at(const GArray *modules, uint64_t start)
{
    for (guint i = 0; i < modules->len; i++)
        if (g_array_index(modules, struct built_in_module, i).start == start)
            return &g_array_index(modules, struct built_in_module, i);
    return NULL;
}

static struct span moved(struct plan_range range, uint64_t distance)
{
    return (struct span){range.start + distance, range.end + distance};
}

GArray *built_in_module_holes(const struct built_in_module *module, struct span segment,
                              const struct block_table *blocks)
{
    GArray *holes = plan_ranges_create();
    const GArray *owned = module->variables->owned, *all = module->variables->all;
    for (guint i = 0; i < owned->len; i++) {
        struct span part = span_within(moved(plan_ranges_at(owned, i), module->bias), segment);
        plan_ranges_add(holes, part.start, part.end);
    }
    for (uint64_t end = segment.end;
         block_table_starts_in(blocks, (struct span){segment.start, end});) {
        uint32_t last = block_table_before(blocks, end - 1);
        struct span arena = {blocks->starts[last], blocks->starts[last] + blocks->sizes[last]};
        const struct plan_range *variable = plan_ranges_find(all, arena.start - module->bias);
        arena = span_within(variable ? moved(*variable, module->bias) : arena, segment);
        plan_ranges_add(holes, arena.start, arena.end);
        end = arena.start;
    }
    plan_ranges_sort(holes);
    return holes;
}

static uint64_t word_at(const struct address_space *space, uint64_t address)
{
    uint64_t word;
    address_space_read(space, address, &word, sizeof word);
    return word;
}

/* glibc's vector has two words for each module, and its length before them. musl has one.
 * Storage that a thread has not yet used is at -1. */
static uint64_t find_in_vector(const struct address_space *space,
                               const struct held_process *process, uint64_t pointer, bool is_above,
                               uint64_t index)
{
    bool is_musl = process->musl_data.end;
    uint64_t vector = word_at(space, !is_above ? pointer + WORD : pointer - is_musl * WORD);
    if (is_musl)
        return word_at(space, vector + index * WORD);
    uint64_t start = word_at(space, vector + index * 2 * WORD);
    return index <= word_at(space, vector - 2 * WORD) && start != UINT64_MAX ? start : 0;
}

/* Zero if it is unknown, or the thread has none. */
static uint64_t find_storage(const struct built_in_module *module,
                             const struct address_space *space, const struct held_process *process,
                             const struct held_thread *thread)
{
    struct storage_place place = module->variables->storage;
    uint64_t pointer = thread->descriptor + (place.is_above ? process->threads.descriptor_size : 0);
    if (!thread->descriptor || place.model == STORAGE_UNKNOWN)
        return 0;
    if (place.model == STORAGE_FIXED)
        return pointer + (uint64_t)place.offset;
    uint64_t value =
        word_at(space, module->bias + place.slot + (place.model == STORAGE_DESCRIPTOR) * WORD);
    if (place.model == STORAGE_MODULE)
        return find_in_vector(space, process, pointer, place.is_above, value);
    /* A descriptor has an offset for static storage, and else leads to the module's index. */
    if (place.model == STORAGE_DESCRIPTOR && address_space_area(space, value)->end)
        return find_in_vector(space, process, pointer, place.is_above, word_at(space, value));
    return pointer + value - (uint64_t)place.offset;
}

void built_in_modules_blank_storage(const GArray *modules, struct address_space *space,
                                    const struct held_process *process, const GArray *threads,
                                    const struct block_table *blocks)
{
    if (!modules->len)
        return;
    g_autoptr(GArray) spans = g_array_copy(space->blanks);
    for (guint m = 0; m < modules->len; m++) {
        const struct built_in_module *module = &g_array_index(modules, struct built_in_module, m);
        const GArray *owned = module->variables->thread_locals;
        for (guint t = 0; owned->len && t < threads->len; t++) {
            uint64_t storage = find_storage(module, space, process,
                                            &g_array_index(threads, struct still_thread, t).state);
            for (guint i = 0; storage && i < owned->len; i++) {
                struct span span = moved(plan_ranges_at(owned, i), storage);
                /* Blocks that are cut from it must stay readable. A library's storage may itself
                 * be a block. */
                if (!block_table_starts_in(blocks, (struct span){span.start + 1, span.end}))
                    g_array_append_val(spans, span);
            }
        }
    }
    address_space_blank(space, spans);
}

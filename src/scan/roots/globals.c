#include "scan/roots/globals.h"

#include <string.h>

enum { CHUNK_ALIGNMENT = 16, AREAS_BEFORE_CODE = 3, LAST_BIN = 126 };

struct global_pointer {
    uint32_t word; /* Its place in the module. */
    uint32_t block;
};

struct data_module {
    const struct smaps_area *first;
    struct span span;
    uint64_t bias;
    bool is_glibc; /* libc or its loader. */
    bool has_arena;
    const struct address_space *space;
    const struct block_table *blocks;
    GArray *pointers;
};

struct named_root {
    const struct data_module *module;
    struct variables *table;
    struct symbol variable;
};

static struct variables *variables_of(const struct globals *globals, const struct smaps_area *area)
{
    return global_names_of(globals->names, globals->known_modules, area, false);
}

static void module_deinit(gpointer module)
{
    g_array_unref(((struct data_module *)module)->pointers);
}

void globals_init(struct globals *globals, struct global_names *names)
{
    *globals = (struct globals){names, g_array_new(FALSE, FALSE, sizeof(struct data_module)),
                                g_array_new(FALSE, FALSE, sizeof(struct built_in_module)),
                                .variables = g_array_new(FALSE, FALSE, sizeof(struct named_root))};
    g_array_set_clear_func(globals->modules, module_deinit);
}

void globals_deinit(struct globals *globals)
{
    g_clear_pointer(&globals->modules, g_array_unref);
    g_clear_pointer(&globals->built_in_modules, g_array_unref);
    g_clear_pointer(&globals->variables, g_array_unref);
}

void globals_find_built_ins(struct globals *globals, struct ledger_file *file,
                            const struct image *image, const struct address_space *space)
{
    g_clear_pointer(&globals->built_in_modules, g_array_unref);
    globals->built_in_modules =
        built_in_modules_list(&globals->names->built_ins, file, image, space);
}

static bool may_start_module(const GArray *areas, guint index)
{
    const struct smaps_area *first = &g_array_index(areas, struct smaps_area, index);
    /* Reading a device has effects. */
    if (!first->inode || first->offset || first->shared || !first->readable ||
        (g_str_has_prefix(first->name, "/dev/") && !g_str_has_prefix(first->name, "/dev/shm/")))
        return false;
    for (guint i = 0; i < MIN(areas->len - index, 1 + AREAS_BEFORE_CODE); i++)
        if (first[i].inode == first->inode
                ? first[i].executable || (i && first[i].writable)
                : first[i].writable && !first[i].inode && first[i].start == first[i - 1].end)
            return true;
    return false;
}

/* Otherwise the program has only mapped the file, as a linker does. */
static bool is_loaded(const struct address_space *space, const struct smaps_area *first,
                      const Elf64_Phdr *segment, uint64_t bias)
{
    uint64_t start = bias + segment->p_vaddr;
    const struct smaps_area *area = address_space_area(space, start);
    /* A program may have moved its data onto huge pages. */
    return !segment->p_filesz || area->inode != first->inode
               ? area->end != 0
               : area->offset + (start - area->start) == segment->p_offset;
}

/* It is left behind when its chunk is used. The last of the bins after it is always empty, and so
 * points two words before itself. */
static bool is_last_remainder(const struct address_space *space, uint64_t where)
{
    uint64_t last_bin = where + (1 + 2 * LAST_BIN) * sizeof where, link = 0;
    address_space_read(space, last_bin, &link, sizeof link);
    return link == last_bin - 2 * sizeof where;
}

static void note_pointer(void *context, uint64_t where, uint64_t value, uint32_t block)
{
    struct data_module *module = context;
    /* malloc's lists point to the header of the next chunk, which shares a block's last word. */
    uint64_t offset = value - module->blocks->starts[block];
    if (module->has_arena && ((offset && offset % CHUNK_ALIGNMENT == 0 &&
                               offset + sizeof offset >= module->blocks->sizes[block]) ||
                              is_last_remainder(module->space, where)))
        return;
    struct global_pointer pointer = {(uint32_t)((where - module->span.start) / sizeof where),
                                     block};
    g_array_append_val(module->pointers, pointer);
}

static void read_segment(struct pointers *pointers, struct data_module *module,
                         const struct built_in_module *built_in, struct span rest)
{
    g_autoptr(GArray) holes =
        built_in ? built_in_module_holes(built_in, rest, pointers->blocks) : NULL;
    for (guint i = 0; holes && i < holes->len; i++) {
        struct plan_range hole = plan_ranges_at(holes, i);
        pointers_visit(pointers, (struct span){rest.start, hole.start}, note_pointer, module);
        rest.start = hole.end;
    }
    pointers_visit(pointers, rest, note_pointer, module);
}

/* Returns the module's end. */
static uint64_t read_module(struct globals *globals, struct pointers *pointers,
                            const struct held_process *process, const struct smaps_area *first)
{
    Elf64_Phdr segments[MOST_SEGMENTS];
    size_t count = address_space_segments(pointers->space, first->start, segments);
    if (!count)
        return 0;
    uint64_t bias = first->start - (segments[0].p_vaddr - segments[0].p_offset);
    struct span span = {first->start,
                        bias + segments[count - 1].p_vaddr + segments[count - 1].p_memsz};
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_flags & PF_W && !is_loaded(pointers->space, first, &segments[i], bias))
            return 0;
    const struct built_in_module *built_in =
        built_in_module_at(globals->built_in_modules, span.start);
    /* A static executable's arena is known by its name, and the rest is the program's. */
    bool is_libc = !built_in && span_holds(span, process->libc);
    struct data_module module = {.first = first,
                                 .span = span,
                                 .bias = bias,
                                 .is_glibc = is_libc || span_holds(span, process->loader),
                                 .has_arena = is_libc || span_holds(span, process->allocator),
                                 .space = pointers->space,
                                 .blocks = pointers->blocks,
                                 .pointers =
                                     g_array_new(FALSE, FALSE, sizeof(struct global_pointer))};
    bool is_programs =
        !span_holds(span, process->recorder) && !span_holds(span, globals->allocator);
    for (const Elf64_Phdr *segment = segments; is_programs && segment < segments + count;
         segment++) {
        uint64_t start = bias + segment->p_vaddr;
        if (segment->p_flags & PF_W)
            read_segment(pointers, &module, built_in,
                         (struct span){start, start + segment->p_memsz});
    }
    g_array_append_val(globals->modules, module);
    return span.end;
}

/* The library with malloc may only forward it: to a known allocator, or to glibc, whose first
 * blocks lie in the break's heap. */
static uint64_t find_allocator(const struct pointers *pointers, const struct held_process *process)
{
    uint64_t behind = 0;
    for (size_t i = 0; process->allocator && i < HOLD_KNOWN_ALLOCATORS; i++) {
        if (process->known_allocators[i] == process->allocator)
            return process->allocator;
        behind = behind ? behind : process->known_allocators[i];
    }
    const struct block_table *blocks = pointers->blocks;
    for (guint i = 0; !behind && i < pointers->space->map.areas->len; i++) {
        const struct smaps_area *area = smaps_area(&pointers->space->map, i);
        if (g_str_equal(area->name, "[heap]") &&
            block_table_starts_in(blocks, (struct span){area->start, area->end}))
            return 0;
    }
    return behind ? behind : process->allocator;
}

void globals_read(struct globals *globals, struct pointers *pointers,
                  const struct held_process *process)
{
    globals->allocator = find_allocator(pointers, process);
    const GArray *areas = pointers->space->map.areas;
    uint64_t done = 0;
    for (guint i = 0; i < areas->len; i++) {
        const struct smaps_area *area = &g_array_index(areas, struct smaps_area, i);
        /* In a small file, the data's mapping starts at offset zero too. */
        bool continues = i > 0 && area->start < done && area[-1].inode == area->inode;
        if (!continues && may_start_module(areas, i))
            done = read_module(globals, pointers, process, area);
    }
}

struct span globals_module_at(const struct globals *globals, uint64_t address)
{
    for (guint i = 0; i < globals->modules->len; i++)
        if (span_holds(g_array_index(globals->modules, struct data_module, i).span, address))
            return g_array_index(globals->modules, struct data_module, i).span;
    return (struct span){0};
}

/* Each member is described by its bits, count and offset. */
static uint32_t member_offset(const struct data_module *module, uint64_t description)
{
    uint32_t words[3];
    address_space_read(module->space, description, words, sizeof words);
    return words[2];
}

static void read_thread_list(const struct data_module *module, struct variables *table,
                             struct held_thread_list *list)
{
    for (uint64_t at = module->span.start; at < module->span.end; at += sizeof(uint64_t)) {
        struct symbol variable = variables_find(table, at - module->bias);
        uint64_t start = variable.start + module->bias;
        if (g_strcmp0(variable.name, "stack_used") == 0)
            list->head = start;
        else if (g_strcmp0(variable.name, "_thread_db_pthread_list") == 0)
            list->link_offset = member_offset(module, start);
        else if (g_strcmp0(variable.name, "_thread_db_pthread_start_routine") == 0)
            list->argument_offset = member_offset(module, start) + sizeof(uint64_t);
    }
}

void globals_find_thread_list(const struct globals *globals, struct held_thread_list *list)
{
    for (guint i = 0; !list->head && i < globals->modules->len; i++) {
        const struct data_module *module = &g_array_index(globals->modules, struct data_module, i);
        if (strstr(module->first->name, "/libpthread"))
            read_thread_list(module, variables_of(globals, module->first), list);
    }
}

struct open_module globals_open_module(const struct globals *globals, uint64_t address)
{
    for (guint i = 0; i < globals->modules->len; i++) {
        const struct data_module *module = &g_array_index(globals->modules, struct data_module, i);
        if (span_holds(module->span, address))
            return (struct open_module){
                global_names_of(globals->names, globals->known_modules, module->first, true),
                module->bias, module->is_glibc};
    }
    return (struct open_module){0};
}

struct span globals_module_span(const struct globals *globals, size_t number)
{
    return g_array_index(globals->modules, struct data_module, number).span;
}

GArray *globals_list_pointer_spans(const struct globals *globals, uint64_t reach)
{
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(struct span));
    uint64_t done = 0;
    for (guint i = 0; i < globals->modules->len; i++) {
        const struct data_module *module = &g_array_index(globals->modules, struct data_module, i);
        for (guint j = 0; !module->is_glibc && j < module->pointers->len; j++) {
            uint64_t word = g_array_index(module->pointers, struct global_pointer, j).word;
            uint64_t at = module->span.start + word * sizeof(uint64_t);
            struct span span = {MAX(done, at - reach), at + reach};
            if (span.start < span.end)
                spans_append(spans, span);
            done = MAX(done, span.end);
        }
    }
    return spans;
}

uint64_t globals_root_address(const struct globals *globals, const struct holder *root)
{
    const struct named_root *named =
        &g_array_index(globals->variables, struct named_root, root->line);
    return named->variable.name ? named->variable.start + named->module->bias : 0;
}

static void end_root(struct globals *globals, struct graph *graph, struct named_root root)
{
    graph_end_root(graph, (struct holder){.kind = HOLDER_GLOBAL, .line = globals->variables->len});
    g_array_append_val(globals->variables, root);
}

/* Adds a root for each variable with a name, or else one for all the others. */
static void add_variables(struct globals *globals, struct graph *graph,
                          const struct data_module *module, bool named)
{
    struct named_root root = {module, variables_of(globals, module->first), {0}};
    for (guint i = 0; i < module->pointers->len; i++) {
        struct global_pointer pointer = g_array_index(module->pointers, struct global_pointer, i);
        struct symbol variable = variables_find(
            root.table, module->span.start + pointer.word * sizeof(uint64_t) - module->bias);
        if ((variable.name != NULL) != named)
            continue;
        if (variable.start != root.variable.start)
            end_root(globals, graph, root);
        root.variable = variable;
        graph_add_edge(graph, pointer.block);
    }
    end_root(globals, graph, root);
}

void globals_add_roots(struct globals *globals, struct graph *graph)
{
    for (guint i = 0; i < globals->modules->len; i++) {
        const struct data_module *module = &g_array_index(globals->modules, struct data_module, i);
        if (module->pointers->len) {
            add_variables(globals, graph, module, true);
            add_variables(globals, graph, module, false);
        }
    }
}

void globals_name(const struct globals *globals, struct profile *profile)
{
    for (uint32_t i = 1; i < profile->holders->len; i++) {
        struct holder *holder = profile_holder(profile, i);
        if (holder->kind != HOLDER_GLOBAL)
            continue;
        const struct named_root *root =
            &g_array_index(globals->variables, struct named_root, holder->line);
        /* Reading glibc's debug information would take longer than most scans. */
        struct location location = root->module->is_glibc
                                       ? (struct location){0}
                                       : variables_locate(root->table, root->variable);
        g_autofree char *name = variable_name(root->variable);
        holder->name = profile_intern(profile, name);
        holder->module = profile_intern(profile, root->module->first->name);
        holder->file = profile_intern(profile, location.file);
        holder->line = location.line;
    }
}

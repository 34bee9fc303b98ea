#include "scan/types/kept_variables.h"

#include "base/copy.h"
#include "scan/types/follow.h"
#include "scan/types/plain_pointers.h"
#include "symbols/types/frames.h"
#include "symbols/types/locals.h"

#include <string.h>

enum {
    WORD = sizeof(uint64_t),
    NEAR_POINTER = 32 * WORD,
    LONGEST_STACK = 1 << 20,
    ALL_STACKS = 64 << 20,
    MOST_FRAMES = 1 << 14,
    UNKNOWN_BYTE = 0xa5, /* It makes neither an address nor a small number. */
};

struct kept_thread {
    struct stack_frame frame;          /* The innermost. It owns the copy of the stack. */
    GBytes *storage;                   /* What lies below its descriptor, or NULL. */
    uint32_t stack_node, storage_node; /* Zero if that is no root. */
};

void kept_variables_read_globals(struct kept_variables *kept, const struct globals *globals,
                                 const struct address_space *space)
{
    g_autoptr(GArray) spans = globals_list_pointer_spans(globals, NEAR_POINTER);
    g_autofree uint64_t *window = pointers_window_create();
    struct sketch_writer writer = {kept->filter, .out = g_string_new(NULL)};
    for (guint i = 0; i < spans->len; i++) {
        struct span span = g_array_index(spans, struct span, i);
        for (; span.start < span.end && writer.out->len < SKETCH_LIMIT / 2;
             span.start += POINTERS_WINDOW_SIZE) {
            size_t size = MIN(span.end - span.start, POINTERS_WINDOW_SIZE);
            address_space_read(space, span.start, window, size);
            sketch_write(&writer, 0, 0, span.start / WORD, window, size / WORD, true);
        }
    }
    sketch_init(&kept->globals, writer.out, kept->filter, 1);
}

static void thread_deinit(void *thread)
{
    g_free((void *)((struct kept_thread *)thread)->frame.stack.bytes);
    g_clear_pointer(&((struct kept_thread *)thread)->storage, g_bytes_unref);
}

/* NULL if too much has been copied. */
static uint8_t *copy_memory(const struct address_space *space, uint64_t start, size_t size,
                            size_t *left)
{
    if (!size || size > *left)
        return NULL;
    *left -= size;
    uint8_t *copy = g_malloc(size);
    address_space_read(space, start, copy, size);
    return copy;
}

static void read_thread(struct kept_thread *kept, const struct held_thread *thread,
                        const struct address_space *space, size_t *left)
{
    size_t size =
        MIN(thread->descriptor - MIN(thread->storage.start, thread->descriptor), LONGEST_STACK);
    uint8_t *copy = copy_memory(space, thread->descriptor - size, size, left);
    kept->storage = copy ? g_bytes_new_take(copy, size) : NULL;

    uint64_t start = thread->stack_start, end = address_space_area(space, start)->end;
    if (thread->stack.start <= start && start < thread->stack.end)
        end = MIN(end, thread->stack.end);
    size = MIN(end - MIN(start, end), LONGEST_STACK);
    copy = copy_memory(space, start, size, left);
    if (copy)
        kept->frame =
            (struct stack_frame){start, {copy, .size = size}, thread->pc, .known = UINT32_MAX};
    memcpy(kept->frame.registers, thread->registers, sizeof kept->frame.registers);
}

void kept_variables_read_threads(struct kept_variables *kept, const GArray *threads,
                                 const struct address_space *space)
{
    kept->threads =
        g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct kept_thread)), threads->len);
    g_array_set_clear_func(kept->threads, thread_deinit);
    size_t left = ALL_STACKS;
    for (guint i = 0; i < threads->len; i++) {
        const struct still_thread *thread = &g_array_index(threads, struct still_thread, i);
        if (thread->is_held)
            read_thread(&g_array_index(kept->threads, struct kept_thread, i), &thread->state, space,
                        &left);
    }
}

void kept_variables_deinit(struct kept_variables *kept)
{
    sketch_deinit(&kept->globals);
    g_clear_pointer(&kept->threads, g_array_unref);
}

void kept_variables_find_roots(struct kept_variables *kept, const struct graph *graph)
{
    for (guint i = 0; i < graph->roots->len; i++) {
        struct holder *root = &g_array_index(graph->roots, struct holder, i);
        if (root->kind == HOLDER_GLOBAL || !root->line)
            continue;
        struct kept_thread *thread =
            &g_array_index(kept->threads, struct kept_thread, root->line - 1);
        *(root->kind == HOLDER_STACK ? &thread->stack_node : &thread->storage_node) =
            graph->block_count + i;
        root->line = 0;
    }
}

static void follow_globals(const struct kept_variables *kept, const struct graph *graph,
                           struct spread *spread)
{
    g_autoptr(GHashTable) nodes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < graph->roots->len; i++) {
        const struct holder *root = &g_array_index(graph->roots, struct holder, i);
        if (root->kind == HOLDER_GLOBAL)
            g_hash_table_insert(
                nodes, GSIZE_TO_POINTER(globals_root_address(spread->modules.globals, root)),
                GUINT_TO_POINTER(graph->block_count + i));
    }
    words_open(spread->words, sketch_open(&kept->globals, 0, 0));
    uint64_t start = 0, offset = 0;
    struct type *type = NULL;
    for (struct pointer pointer; words_next(spread->words, &pointer);) {
        struct typed_module *module = typed_modules_at(&spread->modules, pointer.offset);
        struct die_index *index = typed_module_index(module);
        struct symbol symbol =
            index ? variables_find(module->variables, pointer.offset - module->bias)
                  : (struct symbol){0};
        if (!symbol.name)
            continue;
        if (start != symbol.start + module->bias) {
            start = symbol.start + module->bias;
            spread->from = GPOINTER_TO_UINT(g_hash_table_lookup(nodes, GSIZE_TO_POINTER(start)));
            const struct variable_definition *definition =
                spread->from ? variables_define(module->variables, symbol) : NULL;
            type =
                definition
                    ? type_define(type_table_type_of(spread->modules.table, index, definition->die))
                    : NULL;
            offset = definition ? definition->offset : 0;
        }
        if (type)
            follow_pointer(spread, pointer, type, pointer.offset - start + offset);
    }
}

/* Makes it the `local`. NULL if it can have no pointer that is worth following. */
static struct type *begin_local(struct spread *spread, const struct typed_module *module,
                                Dwarf_Die die)
{
    spread->local = dwarf_diename(&die);
    /* The standard library's own may be halfway through a change. */
    if (!spread->local || g_str_has_prefix(spread->local, "__"))
        return NULL;
    struct type *type = type_define(type_table_type_of(spread->modules.table, module->index, die));
    return type->size < WORD || type->size > LONGEST_STACK || type->kind == TYPE_NUMBER ? NULL
                                                                                        : type;
}

static void follow_copy(const struct kept_variables *kept, struct spread *spread, struct type *type,
                        const uint64_t *words)
{
    struct sketch_writer writer = {kept->filter, .out = g_string_new(NULL)};
    sketch_write(&writer, 0, 0, 0, words, type->size / WORD, false);
    struct sketch sketch;
    sketch_init(&sketch, writer.out, kept->filter, 1);
    words_open(spread->words, sketch_open(&sketch, 0, 0));
    for (struct pointer pointer; words_next(spread->words, &pointer);)
        follow_pointer(spread, pointer, type, pointer.offset);
    sketch_deinit(&sketch);
}

static void follow_local(const struct kept_variables *kept, struct spread *spread,
                         const struct stack_frame *frame, struct typed_module *module,
                         Dwarf_Die die)
{
    struct type *type = begin_local(spread, module, die);
    if (!type)
        return;
    g_autofree void *copy = memset(g_malloc(type->size), UNKNOWN_BYTE, type->size);
    if (frame_read_variable(frame, &die, frame->pc - module->bias, copy, type->size)) {
        follow_copy(kept, spread, type, copy);
        return;
    }
    /* Optimisers often lose the place of a unique_ptr, but the frame keeps it for the destructor.
     */
    struct slot *slot = type->size == WORD ? slots_at(type, 0) : NULL;
    if (slot && slot->kind == SLOT_POINTER && slot->hold == SLOT_OWNING && !slot->is_array) {
        g_autoptr(GArray) words = frame_list_words(frame);
        plain_pointer_search(spread, words, slot);
    }
}

/* How far below a thread's descriptor the module's TLS starts, or zero. That is known only of the
 * executable, on x86-64. */
static uint64_t storage_depth(const struct typed_module *module)
{
    if (!module || !module->is_programs || module->machine != EM_X86_64)
        return 0;
    Elf *elf = variables_files(module->variables)->binary->elf;
    bool is_executable = elf64_getehdr(elf)->e_type == ET_EXEC;
    uint64_t depth = 0;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        is_executable |= segment.p_type == PT_INTERP;
        if (segment.p_type == PT_TLS)
            depth = round_up_to(segment.p_memsz, MAX(segment.p_align, 1));
    }
    return is_executable ? depth : 0;
}

static void follow_storage(const struct kept_variables *kept, const struct kept_thread *thread,
                           struct spread *spread, struct typed_module *program, uint64_t depth)
{
    const GArray *variables = variables_list_thread_local(program->variables);
    spread->from = thread->storage_node;
    for (guint i = 0; i < variables->len; i++) {
        struct variable_definition variable =
            g_array_index(variables, struct variable_definition, i);
        struct type *type = begin_local(spread, program, variable.die);
        struct reader storage = reader_of(thread->storage);
        reader_take(&storage, storage.size - depth);
        reader_take(&storage, variable.offset);
        const uint8_t *bytes = type ? reader_take(&storage, type->size) : NULL;
        g_autofree void *aligned = bytes ? copy_of(bytes, type->size) : NULL;
        if (aligned)
            follow_copy(kept, spread, type, aligned);
    }
}

static GArray *list_frames(struct spread *spread, struct stack_frame frame)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof frame);
    for (struct stack_frame caller; frame.pc && frames->len < MOST_FRAMES; frame = caller) {
        const struct typed_module *module = typed_modules_at(&spread->modules, frame.pc);
        if (!module ||
            !frame_unwind(&frame, module->cfi, module->machine, frame.pc - module->bias, &caller))
            break;
        g_array_append_val(frames, frame);
    }
    return frames;
}

struct scope_of_frame {
    Dwarf_Die function;
    GArray *locals; /* NULL if there is no such function. */
};

static void scope_destroy(void *scope)
{
    g_clear_pointer(&((struct scope_of_frame *)scope)->locals, g_array_unref);
    g_free(scope);
}

static struct scope_of_frame *scope_at(GHashTable *scopes, struct typed_module *module, uint64_t pc)
{
    struct scope_of_frame *scope = g_hash_table_lookup(scopes, GSIZE_TO_POINTER(pc));
    if (scope)
        return scope;
    scope = g_new0(struct scope_of_frame, 1);
    struct die_index *index = typed_module_index(module);
    if (index && die_index_function(index, pc - module->bias, &scope->function))
        scope->locals = locals_list(scope->function, pc - module->bias);
    g_hash_table_insert(scopes, GSIZE_TO_POINTER(pc), scope);
    return scope;
}

/* From the outermost frame in, since the first name stays and a callee only borrows. */
static void follow_stack(const struct kept_variables *kept, const struct kept_thread *thread,
                         struct spread *spread, GHashTable *scopes)
{
    g_autoptr(GArray) frames = list_frames(spread, thread->frame);
    spread->from = thread->stack_node;
    for (guint i = frames->len; i-- > 0;) {
        struct stack_frame *frame = &g_array_index(frames, struct stack_frame, i);
        struct typed_module *module = typed_modules_at(&spread->modules, frame->pc);
        struct scope_of_frame *scope = scope_at(scopes, module, frame->pc);
        if (!scope->locals)
            continue;
        frame_find_base(frame, &scope->function, frame->pc - module->bias);
        for (guint j = 0; j < scope->locals->len; j++)
            follow_local(kept, spread, frame, module, g_array_index(scope->locals, Dwarf_Die, j));
    }
}

void kept_variables_follow(const struct kept_variables *kept, const struct graph *graph,
                           struct spread *spread)
{
    spread->local = NULL;
    follow_globals(kept, graph, spread);
    g_autoptr(GHashTable) scopes = g_hash_table_new_full(NULL, NULL, NULL, scope_destroy);
    /* An executable is mapped below its libraries. */
    struct typed_module *program =
        spread->modules.count ? typed_modules_at(&spread->modules, spread->modules.at->span.start)
                              : NULL;
    uint64_t depth = storage_depth(program);
    for (guint i = 0; i < kept->threads->len; i++) {
        const struct kept_thread *thread = &g_array_index(kept->threads, struct kept_thread, i);
        if (thread->storage_node && thread->storage && depth && typed_module_index(program))
            follow_storage(kept, thread, spread, program, depth);
        if (thread->stack_node)
            follow_stack(kept, thread, spread, scopes);
    }
}

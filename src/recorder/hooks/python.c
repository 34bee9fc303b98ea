#include "recorder/hooks/python.h"

#include "recorder/accounting/blocks.h"
#include "recorder/hooks/python_objects.h"
#include "recorder/libc/libc.h"
#include "recorder/support/spare_stack.h"

/* The raw domain is malloc itself, and needs no hook. */
enum { DOMAIN_RAW, DOMAIN_MEM, DOMAIN_OBJECT, DOMAIN_COUNT };

/* A hook has the context of the allocator beneath it and ignores it, so a thread that is at work
 * meanwhile may see any mix of the old words and the new. Each allocator thus needs functions of
 * its own: one for each domain, and more for a program that starts Python anew with others. */
#define LAYERS(X) X(0) X(1) X(2) X(3) X(4) X(5)
#define LAYER_NAME(n) LAYER_##n,
enum { LAYERS(LAYER_NAME) LAYER_COUNT };

static struct python_allocator beneath[LAYER_COUNT];

#define LAYER_FUNCTIONS(n)                                                                         \
    static void *malloc_##n(__attribute__((unused)) void *context, size_t size)                    \
    {                                                                                              \
        return python_malloc(&beneath[n], size);                                                   \
    }                                                                                              \
    static void *calloc_##n(__attribute__((unused)) void *context, size_t count, size_t size)      \
    {                                                                                              \
        return python_calloc(&beneath[n], count, size);                                            \
    }                                                                                              \
    static void *realloc_##n(__attribute__((unused)) void *context, void *block, size_t size)      \
    {                                                                                              \
        return python_realloc(&beneath[n], block, size);                                           \
    }                                                                                              \
    static void free_##n(__attribute__((unused)) void *context, void *block)                       \
    {                                                                                              \
        python_free(&beneath[n], block);                                                           \
    }
LAYERS(LAYER_FUNCTIONS)

#define LAYER_ROW(n) {NULL, malloc_##n, calloc_##n, realloc_##n, free_##n},
static const struct python_allocator hooks[LAYER_COUNT] = {LAYERS(LAYER_ROW)};

/* Whether hooks may pass calls by, which they must not do while the interpreter is awaited. */
static bool had_shortcut;

/* tracemalloc puts back what it found when it stops, so the hooks must lie beneath it. It is known
 * by its contexts: three allocators in a row, which it passes its calls on to. */
static struct python_allocator *beneath_tracemalloc(int domain)
{
    struct python_allocator *saved[DOMAIN_COUNT];
    for (int i = 0; i < DOMAIN_COUNT; i++) {
        struct python_allocator top;
        interpreter.get_allocator(i, &top);
        saved[i] = top.context;
    }
    bool is_tracing = interpreter_holds((uintptr_t)saved[DOMAIN_MEM]) &&
                      saved[DOMAIN_RAW] == saved[DOMAIN_MEM] + 1 &&
                      saved[DOMAIN_OBJECT] == saved[DOMAIN_MEM] + 2;
    return is_tracing ? saved[domain] : NULL;
}

static struct python_allocator allocator_of(int domain)
{
    struct python_allocator top;
    interpreter.get_allocator(domain, &top);
    const struct python_allocator *saved = beneath_tracemalloc(domain);
    return saved ? *saved : top;
}

static void replace_allocator(int domain, struct python_allocator allocator)
{
    struct python_allocator *saved = beneath_tracemalloc(domain);
    if (saved)
        *saved = allocator;
    else
        interpreter.set_allocator(domain, &allocator);
}

/* LAYER_COUNT if there is none. */
static size_t layer_in(const struct python_allocator *layers, struct python_allocator allocator)
{
    size_t i = 0;
    while (i < LAYER_COUNT && layers[i].malloc != allocator.malloc)
        i++;
    return i;
}

static bool hook_domain(int domain)
{
    struct python_allocator top = allocator_of(domain);
    if (layer_in(hooks, top) < LAYER_COUNT)
        return true;
    for (size_t i = 0; i < LAYER_COUNT; i++) {
        /* The layer of an interpreter that was unloaded is free again. */
        struct loaded_module owner;
        if (beneath[i].malloc && memcmp(&beneath[i], &top, sizeof top) != 0 &&
            loaded_find((uintptr_t)beneath[i].malloc, &owner))
            continue;
        beneath[i] = top;
        struct python_allocator hook = hooks[i];
        hook.context = top.context;
        replace_allocator(domain, hook);
        return true;
    }
    return false;
}

/* The ledger knows a module that is loaded again by where it lay at first. */
static void describe(struct ledger_python *known)
{
    const struct ledger_python *now = &interpreter.description;
    if (known->state == LEDGER_PYTHON_FOLLOWED &&
        known->module.end - known->module.start == now->module.end - now->module.start)
        known->string_type = now->string_type;
    else if (now->state != LEDGER_PYTHON_ABSENT)
        *known = *now;
}

static void hook_if_ready(void *unused)
{
    (void)unused;
    struct process *process = process_lock_current();
    if (!process)
        return;
    struct mute before = blocks_mute();
    /* So that its unloading is seen. */
    process_module_at(process, interpreter.description.module.start);
    bool is_followed = interpreter.awaited.end && interpreter_examine();
    had_shortcut |= modes_any(MODE_SHORTCUT);
    modes_set(MODE_SHORTCUT, false);
    if (!is_followed || (interpreter.main_interpreter() && !interpreter.is_finalizing())) {
        interpreter.awaited = (struct range){0};
        modes_set(MODE_SHORTCUT, had_shortcut);
        had_shortcut = false;
        if (is_followed) {
            shadow_enable_fine_planes();
            if (!hook_domain(DOMAIN_MEM) || !hook_domain(DOMAIN_OBJECT))
                image_note_loss(&process->image, LEDGER_LOSS_NO_REDIRECTION);
        }
    }
    describe(&process->image.shared->python);
    blocks_unmute(before);
    process_unlock();
}

static void on_call(void)
{
    /* The spare stack costs two system calls. */
    bool is_early = interpreter.description.state == LEDGER_PYTHON_FOLLOWED &&
                    (!interpreter.main_interpreter() || interpreter.is_finalizing()) &&
                    !modes_any(MODE_SHORTCUT);
    if (!is_early && !tls.muted && !tls.holds_lock)
        spare_stack_call(hook_if_ready, NULL);
}

static int consider_modules(struct dl_phdr_info *first, size_t size, void *unused)
{
    (void)first, (void)size, (void)unused;
    struct loaded_module module;
    for (const struct link_map *map = libc_first_module(); map; map = map->l_next)
        if (loaded_describe(map, &module))
            interpreter_consider(&module);
    return 1;
}

void python_hook(void)
{
    interpreter.on_call = on_call;
    interpreter.is_wanted = true;
    had_shortcut = false;
    /* The loader unloads nothing while it runs a callback. */
    dl_iterate_phdr(consider_modules, NULL);
    if (interpreter.module)
        spare_stack_call(hook_if_ready, NULL);
}

static void consider_caller(void *caller)
{
    struct process *process = process_lock_current();
    if (!process)
        return;
    process_module_at(process, (uintptr_t)caller);
    process_unlock();
}

/* Asking takes a lock, and waiting for that would let go of the GIL. With one interpreter, nobody
 * else has it. */
static bool hooks_were_removed(void)
{
    return interpreter.description.state == LEDGER_PYTHON_FOLLOWED &&
           interpreter.newest_interpreter() == interpreter.main_interpreter() &&
           layer_in(beneath, allocator_of(DOMAIN_OBJECT)) < LAYER_COUNT;
}

void python_note_mapping(uintptr_t caller)
{
    const struct process *process = process_current();
    if (!interpreter.is_wanted || !process || tls.muted || tls.holds_lock)
        return;
    /* Otherwise the mapping's stack has been unwound, and its modules considered. */
    if (!interpreter.module && image_is_paused(process->image.shared))
        spare_stack_call(consider_caller, (void *)caller);
    if (interpreter_holds(caller) && hooks_were_removed())
        interpreter_await();
    interpreter_note_call(caller);
}

void python_unhook(void)
{
    interpreter.is_wanted = false;
    bool is_followed = interpreter.description.state == LEDGER_PYTHON_FOLLOWED;
    for (int domain = DOMAIN_MEM; is_followed && domain <= DOMAIN_OBJECT; domain++) {
        size_t layer = layer_in(hooks, allocator_of(domain));
        if (layer < LAYER_COUNT)
            replace_allocator(domain, beneath[layer]);
    }
    interpreter_note_unload(interpreter.module);
}

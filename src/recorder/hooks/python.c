#include "recorder/hooks/python.h"

#include "recorder/accounting/blocks.h"
#include "recorder/hooks/python_objects.h"
#include "recorder/support/spare_stack.h"

/* The raw domain is malloc itself. */
enum { DOMAIN_MEM = 1, DOMAIN_OBJECT = 2 };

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
        return python_malloc(&beneath[n], size);                                                     \
    }                                                                                              \
    static void *calloc_##n(__attribute__((unused)) void *context, size_t count, size_t size)      \
    {                                                                                              \
        return python_calloc(&beneath[n], count, size);                                              \
    }                                                                                              \
    static void *realloc_##n(__attribute__((unused)) void *context, void *block, size_t size)      \
    {                                                                                              \
        return python_realloc(&beneath[n], block, size);                                             \
    }                                                                                              \
    static void free_##n(__attribute__((unused)) void *context, void *block)                       \
    {                                                                                              \
        python_free(&beneath[n], block);                                                             \
    }
LAYERS(LAYER_FUNCTIONS)

#define LAYER_ROW(n) {NULL, malloc_##n, calloc_##n, realloc_##n, free_##n},
static const struct python_allocator hooks[LAYER_COUNT] = {LAYERS(LAYER_ROW)};

static bool hook_domain(int domain)
{
    struct python_allocator top;
    interpreter.get_allocator(domain, &top);
    for (size_t i = 0; i < LAYER_COUNT; i++)
        if (top.malloc == hooks[i].malloc)
            return true;
    for (size_t i = 0; i < LAYER_COUNT; i++) {
        if (beneath[i].malloc && memcmp(&beneath[i], &top, sizeof top) != 0)
            continue;
        beneath[i] = top;
        struct python_allocator hook = hooks[i];
        hook.context = top.context;
        interpreter.set_allocator(domain, &hook);
        return true;
    }
    return false;
}

static void hook_if_ready(void *unused)
{
    (void)unused;
    /* Whether hooks may pass calls by, which they must not do while the interpreter is awaited. */
    static bool had_shortcut;
    struct process *process = process_lock_current();
    if (!process)
        return;
    struct mute before = blocks_mute();
    bool is_followed = interpreter.awaited.end && interpreter_examine();
    had_shortcut |= sampling_has_shortcut;
    sampling_has_shortcut = false;
    if (!is_followed || (interpreter.main_interpreter() && !interpreter.is_finalizing())) {
        interpreter.awaited = (struct range){0};
        sampling_has_shortcut = had_shortcut;
        had_shortcut = false;
        if (is_followed) {
            shadow_enable_fine_planes();
            if (!hook_domain(DOMAIN_MEM) || !hook_domain(DOMAIN_OBJECT))
                image_note_loss(&process->image, LEDGER_LOSS_NO_REDIRECTION);
        }
    }
    process->image.shared->python = interpreter.description;
    blocks_unmute(before);
    process_unlock();
}

static void on_call(void)
{
    /* The spare stack costs two system calls. */
    bool is_early = interpreter.description.state == LEDGER_PYTHON_FOLLOWED &&
                    (!interpreter.main_interpreter() || interpreter.is_finalizing()) &&
                    !sampling_has_shortcut;
    if (!is_early && !tls.muted && !tls.holds_lock)
        spare_stack_call(hook_if_ready, NULL);
}

static int consider_modules(struct dl_phdr_info *first, size_t size, void *unused)
{
    (void)first, (void)size, (void)unused;
    struct loaded_module module;
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        if (loaded_describe(map, &module))
            interpreter_consider(&module);
    return 1;
}

void python_hook(void)
{
    interpreter.on_call = on_call;
    /* The loader unloads nothing while it runs a callback. */
    dl_iterate_phdr(consider_modules, NULL);
    if (interpreter.module)
        spare_stack_call(hook_if_ready, NULL);
}

void python_unhook(void)
{
    bool is_followed = interpreter.description.state == LEDGER_PYTHON_FOLLOWED;
    for (int domain = DOMAIN_MEM; is_followed && domain <= DOMAIN_OBJECT; domain++) {
        struct python_allocator top;
        interpreter.get_allocator(domain, &top);
        for (size_t i = 0; i < LAYER_COUNT; i++)
            if (top.malloc == hooks[i].malloc)
                interpreter.set_allocator(domain, &beneath[i]);
    }
    interpreter_note_unload(interpreter.module);
}

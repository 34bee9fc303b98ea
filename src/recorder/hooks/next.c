#include "recorder/hooks/next.h"

#include "recorder/libc/libc.h"
#include "recorder/lifecycle/front_end.h"

#include <string.h>

struct next next;

struct exported_hook {
    const char *name;
    void *hook, *next;
    bool for_deep_binding;
    struct definition definition;
    bool bound_past_hook;
};

#define MEMORY_HOOK(name) {#name, name, &next.name, .for_deep_binding = true},
#define OTHER_HOOK(name) {#name, name, &next.name, .for_deep_binding = false},

static struct exported_hook hooks[] = {MEMORY_HOOKS(MEMORY_HOOK) OTHER_HOOKS(OTHER_HOOK)};

/* As opposed to a wrapper, which may pass its calls on to the hooks. */
static bool is_allocator(const struct link_map *module)
{
    static const char *const marks[] = {"mallocx", "tc_malloc", "mi_malloc", "mcheck"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (dynamic_find_any_version_in(marks[i], module).symbol)
            return module != libc_first_module();
    return false;
}

/* `run` puts the recorder first, but a front end's users write LD_PRELOAD themselves, and have
 * learnt to start it with libc_malloc_debug.so. */
static struct definition find_ahead(const char *name, const struct link_map *self)
{
    for (const struct link_map *module = libc_first_module(); module != self;
         module = module->l_next) {
        struct definition found = dynamic_find_any_version_in(name, module);
        if (found.symbol)
            return is_allocator(module) ? found : (struct definition){0};
    }
    return (struct definition){0};
}

static void bind_hook(struct exported_hook *hook, const struct link_map *self)
{
    hook->definition = dynamic_find(hook->name, self->l_next);
    /* Loaded after libc, the recorder has been bound to by nobody. Before glibc 2.32 the loader
     * exports a malloc too, which serves only its own start. */
    const struct link_map *module = hook->definition.module;
    hook->bound_past_hook =
        !module || (module != next.libc && module->l_addr == libc_loader_base());
    if (hook->bound_past_hook)
        hook->definition = dynamic_find(hook->name, libc_first_module());
    struct definition ahead =
        front_end_start ? find_ahead(hook->name, self) : (struct definition){0};
    if (ahead.symbol) {
        hook->definition = ahead;
        hook->bound_past_hook = true;
    }
    if (hook->definition.module == self)
        hook->definition = (struct definition){0};
    void *address = dynamic_address(hook->definition);
    memcpy(hook->next, &address, sizeof address);
}

void next_bind(void)
{
    const struct link_map *self = dynamic_self();
    next.libc = dynamic_find(libc_in_use()->mark, libc_first_module()).module;
    for (size_t i = 0; i < COUNT_OF(hooks); i++)
        bind_hook(&hooks[i], self);
        /* musl lacks these. A program may test for them, or load a library that has them. */
#define WITHDRAW_IF_ALONE(name)                                                                    \
    if (!next.name)                                                                                \
    redirect_withdraw(dynamic_find_in(#name, self))
    WITHDRAW_IF_ALONE(pvalloc);
    WITHDRAW_IF_ALONE(swapcontext);
    WITHDRAW_IF_ALONE(setcontext);

    const struct link_map *forwarded_to = hooks[0].definition.module;
    const struct link_map *first = dynamic_find("malloc", libc_first_module()).module;
    if (forwarded_to != next.libc)
        next.allocator = forwarded_to;
    if (first != self && (first != forwarded_to || first == libc_first_module()))
        next.own_malloc = first;
}

bool next_allocator_is_flat(void)
{
    return !next.allocator || dynamic_find_in("mallocx", next.allocator).symbol ||
           dynamic_find_in("tc_malloc", next.allocator).symbol;
}

void next_redirect(struct redirections *list)
{
    for (const struct exported_hook *hook = hooks; hook < hooks + COUNT_OF(hooks); hook++)
        if (hook->for_deep_binding || hook->bound_past_hook)
            redirections_add(list, hook->definition, hook->hook, hook->bound_past_hook);
}

void *next_redirect_libc(struct redirections *list, const char *name, void *hook)
{
    struct definition definition = dynamic_find_in(name, next.libc);
    redirections_add(list, definition, hook, true);
    return dynamic_address(definition);
}

#include "recorder/static/hooks.h"

#include "recorder/lifecycle/process.h"
#include "recorder/loader/allocator_code.h"
#include "recorder/patch/patch.h"
#include "recorder/static/handlers.h"
#include "recorder/static/host.h"
#include "recorder/static/modules.h"
#include "recorder/support/tls.h"

#include <string.h>

static struct loaded_module program;
static bool has_trampolines;

static pid_t (*real_fork)(void);
static void (*real_destructors)(void), (*real_key_destructors)(void), (*real_pthread_exit)(void *);
static void (*real_constructors)(void *, int, char **, char **);

static pid_t hook_fork(void)
{
    return handlers_run_around(real_fork);
}

static void hook_destructors(void)
{
    real_destructors();
    handlers_run_at_exit();
}

static void hook_key_destructors(void)
{
    real_key_destructors();
    tls_end_without_keys();
}

static void hook_pthread_exit(void *result)
{
    tls_end_without_keys();
    real_pthread_exit(result);
}

/* glibc has loaded a library, which brings a libc and a malloc of its own. */
static void hook_constructors(void *library, int count, char **arguments, char **environment)
{
    struct process *process = process_current_or_start();
    if (process)
        image_note_loss(&process->image, LEDGER_LOSS_SECOND_LIBC);
    real_constructors(library, count, arguments, environment);
}

static const struct {
    const char *name;
    void *hook, *real;
} own_hooks[] = {
    {"fork", hook_fork, &real_fork},
    {"__libc_exit_fini", hook_destructors, &real_destructors},
    {"__nptl_deallocate_tsd", hook_key_destructors, &real_key_destructors},
    {"__pthread_exit", hook_pthread_exit, &real_pthread_exit},
    {"_dl_init", hook_constructors, &real_constructors},
};

static bool can_patch(const struct boot_symbol *symbol)
{
    return symbol->is_hooked && patch_can_apply(&program, &symbol->patch);
}

void static_hooks_prepare(void)
{
    struct patch patches[BOOT_MOST_SYMBOLS];
    Elf64_Sym *exports[BOOT_MOST_SYMBOLS];
    size_t count = 0;
    if (!loaded_describe(modules_list.r_map, &program))
        return;
    allocator_code_add(&program, host.libc.ranges, host.libc.range_count);
    for (size_t i = 0; i < host.libc.symbol_count; i++)
        if (can_patch(&host.libc.symbols[i])) {
            exports[count] = modules_symbol(i);
            patches[count++] = (struct patch){.plan = &host.libc.symbols[i].patch};
        }
    has_trampolines = patches_prepare(&program, patches, count, &(struct range){0}) == PATCH_DONE;
    for (size_t i = 0; has_trampolines && i < count; i++)
        exports[i]->st_value = (uintptr_t)patches[i].original;
}

static void *hook_for(const struct redirections *list, size_t index)
{
    const char *name = host.libc.symbols[index].name;
    const Elf64_Sym *symbol = modules_symbol(index);
    for (size_t i = 0; i < COUNT_OF(own_hooks); i++)
        if (strcmp(own_hooks[i].name, name) == 0) {
            memcpy(own_hooks[i].real, &symbol->st_value, sizeof symbol->st_value);
            return own_hooks[i].hook;
        }
    for (size_t i = 0; i < list->count; i++)
        if (list->entries[i].definition.symbol == symbol)
            return (void *)list->entries[i].hook;
    return dynamic_address(dynamic_find_in(name, dynamic_self()));
}

/* The hooks were not known when the trampolines were made, so the gates get a second island. */
bool static_hooks_apply(const struct redirections *list)
{
    struct patch patches[BOOT_MOST_SYMBOLS];
    size_t count = 0;
    bool is_whole = true;
    for (size_t i = 0; has_trampolines && i < host.libc.symbol_count; i++) {
        const struct boot_symbol *symbol = &host.libc.symbols[i];
        void *hook = symbol->is_hooked ? hook_for(list, i) : NULL;
        if (hook && can_patch(symbol))
            patches[count++] = (struct patch){&symbol->patch, .hook = hook};
        else
            is_whole &= !hook;
    }
    return count && patches_prepare(&program, patches, count, &(struct range){0}) == PATCH_DONE &&
           patches_commit(&program, patches, count) == PATCH_DONE && is_whole;
}

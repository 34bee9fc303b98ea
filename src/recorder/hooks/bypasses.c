/* The ways to glibc's allocator that pass no exported hook: its __libc_ names, RTLD_DEEPBIND beside
 * another allocator, and dlmopen. Such calls are booked if they can be, or else noted as a loss.
 */
#include "recorder/hooks/next.h"
#include "recorder/hooks/redirected.h"
#include "recorder/libc/libc.h"
#include "recorder/lifecycle/process.h"

static void note_loss(enum ledger_loss loss)
{
    struct process *process = process_current_or_start();
    if (process && !(process->image.shared->losses & loss))
        image_note_loss(&process->image, loss);
}

static __typeof__(dlmopen) *real_dlmopen;

/* The tail call leaves the loader the caller's address, and so its RUNPATH. */
static void *hook_dlmopen(Lmid_t space, const char *path, int flags)
{
    if (space != LM_ID_BASE && !(flags & RTLD_NOLOAD))
        note_loss(LEDGER_LOSS_NAMESPACE);
    return real_dlmopen(space, path, flags);
}

// clang-format off
#define ALLOCATING_FUNCTIONS(X) \
    X(malloc) X(calloc) X(realloc) X(memalign) X(valloc) X(pvalloc) X(posix_memalign) \
    X(aligned_alloc)
// clang-format on

/* None has more arguments, and all are integers or pointers. */
typedef void *entry_point(uintptr_t a, uintptr_t b, uintptr_t c);

#define NOTICE(name)                                                                               \
    static entry_point *glibc_##name;                                                              \
    static void *notice_##name(uintptr_t a, uintptr_t b, uintptr_t c)                              \
    {                                                                                              \
        note_loss(LEDGER_LOSS_SECOND_HEAP);                                                        \
        return glibc_##name(a, b, c);                                                              \
    }
ALLOCATING_FUNCTIONS(NOTICE)

struct function {
    const char *name, *alias;
    void *hook, *next;
    entry_point *notice, **glibc;
};

/* A wrapper gets its blocks from glibc, and the hooks see them. */
static bool allocator_has_own_heap(void)
{
    static const char *const marks[] = {"mallocx", "tc_malloc", "mi_malloc"};
    for (size_t i = 0; next.allocator && i < COUNT_OF(marks); i++)
        if (dynamic_find_in(marks[i], next.allocator).symbol)
            return true;
    return false;
}

static void redirect_function(struct redirections *list, const struct function *function)
{
    struct definition alias = dynamic_find(function->alias, libc_first_module());
    if (alias.symbol && dynamic_address(alias) == function->next)
        redirections_add(list, alias, function->hook, true);
    if (!function->notice || !allocator_has_own_heap())
        return;
    struct definition plain = dynamic_find_in(function->name, next.libc);
    *function->glibc = dynamic_address(plain);
    /* An allocator need not define them all, and then this one has its hook. */
    if (*function->glibc == function->next)
        return;
    redirections_add(list, plain, function->notice, false);
    next_redirect_libc(list, function->alias, function->notice);
}

void bypasses_redirect(struct redirections *list)
{
#define ROW(name) {#name, "__libc_" #name, name, next.name, notice_##name, &glibc_##name},
    const struct function functions[] = {
        ALLOCATING_FUNCTIONS(ROW){"free", "__libc_free", free, next.free, NULL, NULL}};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        redirect_function(list, &functions[i]);

    struct definition definition = dynamic_find("dlmopen", libc_first_module());
    real_dlmopen = dynamic_address(definition);
    redirections_add(list, definition, hook_dlmopen, true);
}

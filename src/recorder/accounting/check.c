/* The checking build: compares the site of every allocation with the one that backtrace()'s
 * stack gives, and prints the tally on standard error at exit. */
#include "recorder/accounting/check.h"

#include "recorder/accounting/attribution.h"
#include "recorder/support/memory.h"
#include "recorder/support/os.h"

#include <errno.h>
#include <execinfo.h>

enum { MOST_ADDRESSES = LEDGER_MAX_DEPTH };

static _Atomic uint64_t compared, differing, beyond_oracle;

/* Apart from the thread's own, so that checking changes nothing that it checks. */
static __thread struct trail oracle_trail;
static __thread void **addresses;
static bool checking;

/* Returns whether backtrace() ended at a frame without CFI, where the recorder goes on. */
static bool fill_steps(struct thread *thread, size_t count)
{
    enum rule_kind kind = RULE_ROOT;
    for (size_t i = 0; i < count; i++) {
        bool interrupted = kind == RULE_SIGNAL || kind == RULE_SIGNAL_CODE;
        const struct rule *rule =
            rule_cache_get(&thread->unwinder.rules, (uintptr_t)addresses[i] + interrupted);
        kind = rule->kind;
        *trail_step(&oracle_trail, i) =
            (struct step){.at.pc = (uintptr_t)addresses[i], .frame = rule->frame};
    }
    return kind == RULE_GUESSED;
}

void check_attribution(struct thread *thread, enum ledger_call call, struct attribution attribution)
{
    /* backtrace() loads libgcc at first, which must not happen from inside the loader. */
    if (!checking)
        return;
    if (attribution.account)
        check_python_stack(thread, call, attribution.site);
    if (!addresses) {
        addresses = memory_create(MOST_ADDRESSES * sizeof *addresses);
        trail_init(&oracle_trail);
    }
    int saved_errno = errno;
    tls.muted = true;
    size_t count = backtrace(addresses, MOST_ADDRESSES);
    tls.muted = false;
    errno = saved_errno;
    bool ends_early = fill_steps(thread, count) || count == MOST_ADDRESSES;
    trail_extend(&oracle_trail, 0, count, false);
    bool differs = thread->image->flags & LEDGER_IMAGE_STACKS_CUT
                       ? !attribution_is_of_trail(thread, &oracle_trail, call, attribution)
                       : attribution_of_trail(thread, &oracle_trail, call).site != attribution.site;
    if (differs && ends_early) {
        beyond_oracle++;
        return;
    }
    compared++;
    differing += differs;
}

__attribute__((constructor)) static void load_oracle(void)
{
    void *address;
    backtrace(&address, 1);
    checking = true;
}

void check_print(const struct check_count counts[static 3])
{
    char buffer[160];
    struct text line = text_in(buffer, sizeof buffer);
    for (size_t i = 0; i < 3; i++) {
        text_add(&line, i ? ", " : "heapledger check: ");
        text_add(&line, counts[i].name);
        text_add(&line, " ");
        text_add_number(&line, counts[i].value, 10);
    }
    text_add(&line, "\n");
    os_call(write, 2, buffer, line.length);
}

__attribute__((destructor)) static void print_tally(void)
{
    check_print((struct check_count[]){
        {"compared", compared}, {"differing", differing}, {"beyond backtrace()", beyond_oracle}});
}

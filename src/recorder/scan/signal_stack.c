#include "recorder/scan/signal_stack.h"

#include "recorder/accounting/ledger_file.h"
#include "recorder/support/memory.h"
#include "recorder/support/os.h"
#include "recorder/support/tls.h"

#include <sys/mman.h>

/* A handler of the program's that asks for a signal stack runs on the lent one too. */
enum { LENT_SIZE = 256 << 10 };

struct signal_stack {
    struct held_signal_stack listed;
    char *lent; /* Made when first needed, and kept for the entry's next thread. */
    bool wants_one;
};

struct held_signal_stack *_Atomic signal_stacks;

static struct held_signal_stack *next_of(const struct held_signal_stack *entry)
{
    return (struct held_signal_stack *)entry->next;
}

static struct signal_stack *claim_entry(void)
{
    uint64_t tid = os_call(gettid);
    for (struct held_signal_stack *entry = signal_stacks; entry; entry = next_of(entry))
        if (!entry->tid && atomic_compare_exchange_strong(&entry->tid, &(uint64_t){0}, tid))
            return (struct signal_stack *)entry;
    struct signal_stack *stack = memory_create(sizeof *stack);
    if (!stack)
        return NULL;
    stack->listed.tid = tid;
    struct held_signal_stack *first = signal_stacks;
    do
        stack->listed.next = (uintptr_t)first;
    while (!atomic_compare_exchange_weak(&signal_stacks, &first, &stack->listed));
    return stack;
}

/* NULL if nothing is being recorded, or nothing would release the entry. */
static struct signal_stack *own_entry(void)
{
    if (!tls.signal_stack && !tls.exited && active_ledger) {
        tls.signal_stack = claim_entry();
        tls_watch_for_exit();
    }
    return tls.signal_stack;
}

static void vacate(struct signal_stack *stack)
{
    stack->wants_one = false;
    stack->listed.range = (struct hold_range){0};
    stack->listed.tid = 0;
}

static char *create_guarded(void)
{
    char *memory = memory_create(LENT_SIZE);
    if (memory)
        os_call(mprotect, memory, os_page_size(), PROT_NONE);
    return memory;
}

static void update(struct signal_stack *stack)
{
    stack_t now = {0};
    os_call(sigaltstack, NULL, &now);
    if (now.ss_flags & SS_DISABLE && stack->wants_one &&
        (stack->lent || (stack->lent = create_guarded()))) {
        stack_t lent = {.ss_sp = stack->lent, .ss_size = LENT_SIZE};
        if (os_call(sigaltstack, &lent, NULL) == 0)
            now = lent;
    }
    stack->listed.range =
        (struct hold_range){(uintptr_t)now.ss_sp, (uintptr_t)now.ss_sp + now.ss_size};
}

void signal_stack_lend(void)
{
    struct signal_stack *stack = own_entry();
    if (stack && !stack->wants_one) {
        stack->wants_one = true;
        update(stack);
    }
}

struct hold_range signal_stack_range(void)
{
    return tls.signal_stack ? tls.signal_stack->listed.range : (struct hold_range){0};
}

void signal_stack_note_call(const stack_t *wanted, stack_t *old)
{
    struct signal_stack *stack = wanted ? own_entry() : tls.signal_stack;
    if (stack && old && stack->lent && old->ss_sp == stack->lent)
        *old = (stack_t){.ss_flags = SS_DISABLE};
    if (stack && wanted)
        update(stack);
}

void signal_stack_release(void)
{
    struct signal_stack *stack = tls.signal_stack;
    if (!stack)
        return;
    tls.signal_stack = NULL;
    /* It fails if the thread ends in a handler, and the memory then stays with it. */
    if (stack->lent && stack->listed.range.start == (uintptr_t)stack->lent &&
        os_call(sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0)
        stack->lent = NULL;
    vacate(stack);
}

void signal_stack_after_fork(void)
{
    for (struct held_signal_stack *entry = signal_stacks; entry; entry = next_of(entry)) {
        if ((struct signal_stack *)entry == tls.signal_stack)
            entry->tid = os_call(gettid);
        else if (entry->tid)
            vacate((struct signal_stack *)entry);
    }
}

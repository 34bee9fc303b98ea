#include "recorder/lifecycle/thread.h"

#include "recorder/libc/libc.h"
#include "recorder/loader/dynamic.h"
#include "recorder/scan/hold.h"
#include "recorder/scan/signal_stack.h"
#include "recorder/support/memory.h"
#include "recorder/support/os.h"
#include "recorder/support/spare_stack.h"

#include <errno.h>
#include <pthread.h>
#include <sys/prctl.h>

enum { FIRST_REAPING = 16 };

static void thread_deinit(struct thread *thread)
{
    memory_destroy(thread->accounts, thread->account_capacity * sizeof(void *));
    memory_destroy(thread->python, sizeof *thread->python);
    map_deinit(&thread->bars);
    memo_deinit(&thread->memo);
    trail_deinit(&thread->unwinder.trail);
    rule_cache_deinit(&thread->unwinder.rules);
}

/* The seed is the same in each run of a program, so that runs compare. Later threads and processes
 * start at lower rates, or a great many small ones would have every block followed. */
static void start_picking(struct thread *thread, const struct process *process)
{
    enum { LEDGER_BYTES_FOR_A_CALL = 512, CALLS_FOR_A_THREAD = 64 };
    uint64_t offset = process->image.offset - LEDGER_FIRST_CHUNK;
    picker_init(&thread->picker, offset << 16 ^ process->thread_count,
                offset / LEDGER_BYTES_FOR_A_CALL +
                    (uint64_t)process->thread_count * CALLS_FOR_A_THREAD);
}

static struct thread *thread_create(struct process *process)
{
    struct ledger_account *unattributed = process->spare_account;
    if (!unattributed && process->unattributed_site)
        unattributed = process->spare_account =
            image_add_account(&process->image, process->unattributed_site - process->site_base);
    if (!unattributed)
        return NULL;
    struct thread *thread = memory_create(sizeof *thread);
    if (!thread || !memo_init(&thread->memo) || !trail_init(&thread->unwinder.trail) ||
        !rule_cache_init(&thread->unwinder.rules, process)) {
        image_note_loss(&process->image, LEDGER_LOSS_NO_MEMORY);
        if (thread)
            thread_deinit(thread);
        memory_destroy(thread, sizeof *thread);
        return NULL;
    }
    process->spare_account = NULL;
    thread->unattributed = unattributed;
    thread->process = process;
    thread->image = process->image.shared;
    thread->unloads = process->unloads;
    start_picking(thread, process);
    thread->next = process->threads;
    process->threads = thread;
    process->thread_count++;
    return thread;
}

static void make_idle(struct thread *thread)
{
    struct process *process = thread->process;
    peak_leave(&process->peak, &thread->share);
    thread->tid = 0;
    thread->next_idle = process->idle_threads;
    process->idle_threads = thread;
}

/* A thread whose first call comes after its destructors never says that it has finished. */
static void reap_threads(struct process *process)
{
    if (process->thread_count < FIRST_REAPING || process->next_thread_reaping-- > 0)
        return;
    long pid = os_call(getpid);
    for (struct thread *thread = process->threads; thread; thread = thread->next)
        if (thread->tid && os_call(tgkill, pid, thread->tid, 0) == -ESRCH)
            make_idle(thread);
    process->next_thread_reaping = process->peak.threads;
}

static void forget_stacks(struct thread *thread)
{
    memo_clear(&thread->memo);
    thread->unwinder.trail.witnessed = false;
}

/* With the lock held. */
static void read_name(struct thread *thread)
{
    struct process *process = thread->process;
    thread->renames = process->renames;
    struct ledger_thread_name name = {.is_main = thread->tid == process->pid};
    os_call(prctl, PR_GET_NAME, name.text);
    uint16_t id = sites_intern_name(&process->sites, &process->image, &name);
    if (id != thread->name)
        forget_stacks(thread);
    thread->name = id;
}

static void bind_thread(struct thread *thread)
{
    struct process *process = thread->process;
    thread->tls = &tls;
    thread->tid = os_call(gettid);
    read_name(thread);
    struct bounds bounds;
    bounds_init(&bounds);
    /* What was guessed about one stack does not hold for another. */
    if (bounds.own.end != thread->unwinder.bounds.own.end)
        forget_stacks(thread);
    thread->unwinder.bounds = bounds;
    peak_join(&process->peak, &thread->share);
    if (process->peak.threads > 1)
        process->image.shared->flags |= LEDGER_IMAGE_THREADED;
    /* glibc starts some threads without passing through the hook. */
    if (thread->tid != process->pid && !thread->borrowed)
        hold_claim_signal();
}

static struct thread *take_thread(struct process *process, bool borrowed)
{
    if (!process_lock(process))
        return NULL;
    if (!process->idle_threads)
        reap_threads(process);
    struct thread *thread = process->idle_threads;
    if (thread)
        process->idle_threads = thread->next_idle;
    else
        thread = thread_create(process);
    if (thread) {
        thread->borrowed = borrowed;
        process->image.shared->threads += !borrowed;
        bind_thread(thread);
    }
    process_unlock();
    return thread;
}

/* A signal handler forked, and its child went back to finish a call in the parent's accounts. */
static void note_fork_inside_hook(struct thread *parents)
{
    if (parents->process->pid != os_call(getpid))
        image_note_loss(&parents->process->image, LEDGER_LOSS_INTERRUPTED);
}

/* Makes an interrupted call end in thread_give_back(), at no cost to the usual one. */
static void in_forked_child(void)
{
    if (tls.own && !tls.ready) {
        tls.own->borrowed = true;
        peak_trip(&tls.own->process->peak);
    }
    /* Siblings would otherwise all have their first point at the same byte. */
    tls.has_drawn = false;
    tls.bytes_to_sample = 0;
    signal_stack_after_fork();
}

void thread_give_back(struct thread *thread)
{
    if (thread->process != process_current()) {
        if (thread->borrowed)
            note_fork_inside_hook(thread);
        thread->tid = 0;
    } else if (process_lock(thread->process)) {
        make_idle(thread);
        process_unlock();
    }
}

static bool is_at_work(const struct thread *thread)
{
    if (!thread->tid || !os_range_readable((uintptr_t)thread->tls, sizeof *thread->tls))
        return false;
    return thread->borrowed || thread->tls->ready != thread;
}

bool thread_free_all(struct process *process)
{
    for (const struct thread *thread = process->threads; thread; thread = thread->next)
        if (is_at_work(thread))
            return false;
    for (struct thread *thread = process->threads; thread; thread = thread->next)
        thread_deinit(thread);
    return true;
}

bool thread_destroy_left(struct process *process)
{
    for (struct thread **link = &process->threads, *thread; (thread = *link);) {
        if (thread->tid) {
            link = &thread->next;
            continue;
        }
        *link = thread->next;
        memory_destroy(thread, sizeof *thread);
    }
    return !process->threads;
}

static void on_thread_exit(void)
{
    memory_destroy(tls.exec_memory, tls.exec_memory_size);
    tls.exec_memory = NULL;
    struct thread *thread = tls.own;
    tls.exited = true;
    tls.ready = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    tls.own = NULL;
    if (thread)
        thread_give_back(thread);
    signal_stack_release();
}

void thread_find_keys(void)
{
    tls_use_keys(dynamic_address(dynamic_find("pthread_key_create", libc_first_module())),
                 dynamic_address(dynamic_find("pthread_setspecific", libc_first_module())));
}

void thread_set_up(void)
{
    bounds_note_first_thread();
    if (tls_set_destructor(on_thread_exit))
        libc_in_use()->at_fork(NULL, NULL, in_forked_child);
    thread_find_keys();
}

static void catch_up(struct thread *thread)
{
    struct process *process = thread->process;
    uint32_t unloads = process->unloads;
    if (thread->unloads != unloads) {
        thread->unloads = unloads;
        rule_cache_clear(&thread->unwinder.rules);
        forget_stacks(thread);
    }
    if (thread->renames != process->renames && process_lock(process)) {
        read_name(thread);
        process_unlock();
    }
}

static struct thread *enter(void)
{
    struct thread *thread = tls.ready;
    tls.ready = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    /* Read first, so that any change from here on brings the thread back. */
    uint64_t generation = fork_page ? fork_page->generation : 0;
    struct process *process = process_current_or_start();
    if (thread && thread != tls.own) {
        note_fork_inside_hook(thread);
        thread = tls.own;
    }
    /* It is the parent's, or that of a recording that has stopped. */
    if (tls.own && tls.own->process != process && (thread || process)) {
        tls.own = NULL;
        if (thread)
            thread->tid = 0;
        thread = NULL;
    }
    if (!process)
        return NULL;

    if (!thread) {
        bool borrows = tls.own || tls.exited;
        thread = take_thread(process, borrows);
        if (!thread)
            return NULL;
        if (!borrows) {
            tls.own = thread;
            tls_watch_for_exit();
        }
    }
    thread->generation = generation ? generation : UINT64_MAX;
    catch_up(thread);
    return thread;
}

static void enter_and_tell(void *thread)
{
    *(struct thread **)thread = enter();
}

struct thread *thread_enter_slowly(void)
{
    if (tls.muted)
        return NULL;
    struct thread *thread = NULL;
    if (process_is_recorded())
        spare_stack_call(enter_and_tell, &thread);
    else
        thread = enter();
    return thread;
}

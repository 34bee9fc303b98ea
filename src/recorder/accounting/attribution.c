#include "recorder/accounting/attribution.h"

#include "recorder/support/memory.h"
#include "recorder/support/os.h"

enum { ACCOUNTS_AHEAD = 8 };

const uint64_t account_one = 1;

static struct attribution unattributed(const struct thread *thread)
{
    return (struct attribution){thread->unattributed, thread->process->unattributed_site};
}

static ALWAYS_INLINE struct ledger_site site_of(const struct thread *thread,
                                                const struct trail_frame *leaf, unsigned call)
{
    return (struct ledger_site){
        .stack = leaf->stack, .thread_name = thread->name, .call = call & ~PYTHON_CALL};
}

/* Returns zero if the trail's stack has no such site yet. */
static ALWAYS_INLINE uint32_t find_site(struct thread *thread, struct trail *trail,
                                        enum ledger_call call)
{
    struct process *process = thread->process;
    const struct trail_frame *leaf = trail_leaf(trail);
    if (!sites_find_stacks(&process->sites, trail))
        return 0;
    uint32_t id = sites_find(&process->sites, site_of(thread, leaf, call), leaf->place);
    return id ? process->site_base + id : 0;
}

/* Whether the thread has no account yet on the page of its table that has this one. */
static bool starts_page(const struct thread *thread, size_t id)
{
    enum { IDS_PER_PAGE = OS_SMALLEST_PAGE / sizeof(void *) };
    for (size_t i = 1; i < IDS_PER_PAGE; i++)
        if (thread->accounts[id - id % IDS_PER_PAGE + (id - i) % IDS_PER_PAGE])
            return false;
    return true;
}

static struct ledger_account *own_account_locked(struct thread *thread, uint32_t site)
{
    struct process *process = thread->process;
    uint32_t id = site - process->site_base;
    struct ledger_account *account = attribution_known_account(thread, site);
    if (account)
        return account;
    /* Under the lock, since another thread may be adding the accounts up. */
    if (!memory_reserve(&thread->accounts, &thread->account_capacity, id + 1, sizeof(void *))) {
        image_note_loss(&process->image, LEDGER_LOSS_NO_MEMORY);
        return thread->unattributed;
    }
    /* The memo has a table too. */
    if (id >= OS_SMALLEST_PAGE / sizeof(void *) && starts_page(thread, id))
        image_add_load(&process->image, OS_SMALLEST_PAGE * 3 / 2);
    account = image_add_account(&process->image, id);
    return thread->accounts[id] = account ? account : thread->unattributed;
}

/* Opens the account too, since each release of the lock waits for the ledger's new lines. */
static HOT struct attribution add_site(struct thread *thread, struct trail *trail,
                                       enum ledger_call call)
{
    struct process *process = thread->process;
    const struct trail_frame *leaf = trail_leaf(trail);
    if (!process_lock(process))
        return unattributed(thread);
    uint32_t site = 0;
    if (sites_intern_stacks(&process->sites, &process->image, trail))
        site = process_intern_site(process, site_of(thread, leaf, call), leaf->place);
    struct attribution attribution =
        site ? (struct attribution){own_account_locked(thread, site), site} : unattributed(thread);
    process_unlock();
    return attribution;
}

static struct trail *shorten(struct thread *thread, const struct trail *whole, uint32_t kept)
{
    image_note_cut(&thread->process->image);
    return cut_stack_fill(&thread->cut, whole, kept, rule_cache_cut_frame(&thread->unwinder.rules));
}

static ALWAYS_INLINE uint32_t find_native(struct thread *thread, struct trail *trail, unsigned call)
{
    struct sites *sites = &thread->process->sites;
    const struct trail_frame *leaf = trail_leaf(trail);
    return sites_find_stacks(sites, trail)
               ? sites_find_native(sites, site_of(thread, leaf, call), leaf->place)
               : 0;
}

/* The part of a site that a Python stack will be joined with. It gets no account. */
static NOINLINE HOT struct attribution native_site(struct thread *thread, struct trail *trail,
                                                   unsigned call)
{
    struct process *process = thread->process;
    struct sites *sites = &process->sites;
    uint32_t id = find_native(thread, trail, call);
    uint32_t kept = LIKELY(id) ? LEDGER_WHOLE : image_kept_frames(&process->image);
    if (UNLIKELY(kept != LEDGER_WHOLE)) {
        trail = shorten(thread, trail, kept);
        id = find_native(thread, trail, call);
    }
    if (!id && process_lock(process)) {
        const struct trail_frame *leaf = trail_leaf(trail);
        if (sites_intern_stacks(sites, &process->image, trail))
            id = sites_intern_native(sites, &process->image, site_of(thread, leaf, call),
                                     leaf->place);
        process_unlock();
    }
    return id ? (struct attribution){NULL, process->site_base + id} : unattributed(thread);
}

/* Threads times sites have no bound either, so at last a thread that meets a known stack for the
 * first time cuts it too. */
static bool opens_any_account(uint32_t kept_frames)
{
    return kept_frames > 1;
}

static NOINLINE struct attribution cut_site(struct thread *thread, struct trail *whole,
                                            enum ledger_call call, uint32_t kept)
{
    struct trail *trail = shorten(thread, whole, kept);
    uint32_t site = find_site(thread, trail, call);
    return site ? (struct attribution){attribution_account(thread, site), site}
                : add_site(thread, trail, call);
}

HOT struct attribution attribution_of_trail(struct thread *thread, struct trail *trail,
                                            enum ledger_call call)
{
    if (UNLIKELY(interpreter.module) && (call & PYTHON_CALL || python_stands_behind(trail)))
        return native_site(thread, trail, call);
    uint32_t site = find_site(thread, trail, call);
    struct ledger_account *account = site ? attribution_known_account(thread, site) : NULL;
    if (LIKELY(account))
        return (struct attribution){account, site};
    uint32_t kept = image_kept_frames(&thread->process->image);
    if (site && opens_any_account(kept))
        return (struct attribution){attribution_open_account(thread, site), site};
    return LIKELY(kept == LEDGER_WHOLE) ? add_site(thread, trail, call)
                                        : cut_site(thread, trail, call, kept);
}

struct attribution attribution_with_new_python(struct thread *thread, uint32_t site,
                                               uint32_t native, unsigned call)
{
    struct process *process = thread->process;
    uint32_t kept = image_kept_frames(&process->image);
    if (!kept) {
        struct trail_frame frames[2] = {[1].frame = FRAME_LOST};
        return cut_site(thread, &(struct trail){frames, .depth = 1}, call & ~PYTHON_CALL, 0);
    }
    /* The load may have fallen since it refused the site. */
    if (site ? !opens_any_account(kept) : !thread->image->losses || kept != LEDGER_WHOLE)
        site = python_cut_site(thread, native, call,
                               kept < LEDGER_LONGEST_CUT ? kept : LEDGER_LONGEST_CUT);
    return site ? (struct attribution){attribution_account(thread, site), site}
                : unattributed(thread);
}

struct ledger_account *attribution_any_account_locked(struct thread *thread, uint32_t site)
{
    struct process *process = thread->process;
    if (site == process->unattributed_site)
        return thread->unattributed;
    if (attribution_known_account(thread, site) ||
        opens_any_account(image_kept_frames(&process->image)))
        return own_account_locked(thread, site);
    uint32_t id = site - process->site_base;
    struct ledger_account *account = (void *)map_get(&process->common_accounts, id);
    if (account)
        return account;
    if (!map_make_room(&process->common_accounts))
        image_note_loss(&process->image, LEDGER_LOSS_NO_MEMORY);
    else if ((account = image_add_account(&process->image, id)))
        map_put(&process->common_accounts, id, (uintptr_t)account);
    return account ? account : thread->unattributed;
}

struct ledger_account *attribution_open_account(struct thread *thread, uint32_t site)
{
    if (site == thread->process->unattributed_site || !process_lock(thread->process))
        return thread->unattributed;
    struct ledger_account *account = own_account_locked(thread, site);
    process_unlock();
    return account;
}

#ifdef HEAPLEDGER_CHECK
bool attribution_is_of_trail(struct thread *thread, struct trail *trail, unsigned call,
                             struct attribution attribution)
{
    uint32_t base = thread->process->site_base, marker = thread->process->frames.marker;
    for (uint32_t kept = 0; marker && kept <= LEDGER_LONGEST_CUT; kept++) {
        struct trail *cut = cut_stack_fill(&thread->cut, trail, kept, marker);
        if (attribution.site == (attribution.account ? find_site(thread, cut, call)
                                                     : base + find_native(thread, cut, call)))
            return true;
    }
    return attribution.site == (attribution.account ? find_site(thread, trail, call)
                                                    : base + find_native(thread, trail, call));
}
#endif

static NOINLINE HOT struct attribution find_by_unwinding(struct thread *thread,
                                                         enum ledger_call call, uintptr_t pc,
                                                         uintptr_t sp, uintptr_t fp, bool offered)
{
    if (!unwind(&thread->unwinder, &(struct position){pc, sp, fp})) {
        image_note_loss(&thread->process->image, LEDGER_LOSS_NO_MEMORY);
        return unattributed(thread);
    }
    struct trail *trail = &thread->unwinder.trail;
    struct attribution attribution = attribution_of_trail(thread, trail, call);
    if (attribution.account == thread->unattributed)
        return unattributed(thread);
    uint32_t id = attribution.site - thread->process->site_base;
    /* Stacks tend to come again in the order in which their accounts were opened. */
    PREFETCH_AHEAD(attribution.account, 1, true);
    PREFETCH_AHEAD(&thread->accounts[id], ACCOUNTS_AHEAD, false);
    if (offered)
        memo_offer(&thread->memo, trail, call, attribution, id);
    return attribution;
}

HOT struct attribution attribution_find(struct thread *thread, enum ledger_call call, uintptr_t pc,
                                        uintptr_t sp, uintptr_t fp)
{
    bool searches = !memo_sits_out(&thread->memo);
    const struct memo_record *record =
        searches ? memo_search(&thread->memo, call, pc, sp, fp) : NULL;
    struct attribution attribution = record ? (struct attribution){record->account, record->site}
                                            : find_by_unwinding(thread, call, pc, sp, fp, searches);
    attribution = attribution_checked(thread, call, attribution);
    return LIKELY(attribution.account) ? attribution
                                       : attribution_with_python(thread, attribution.site, call);
}

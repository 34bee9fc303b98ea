#include "formats/log/books.h"

#include "formats/folder/timeline.h"
#include "formats/log/mappings.h"
#include "formats/log/ticks.h"

#include <sys/mman.h>

enum { CALLS_AHEAD = 8 };

static void open_process(struct log_books *books)
{
    books->process = profile_add_process(books->profile, (struct process){0});
    books->first_site = books->profile->sites->len;
    books->mappings = log_mappings_create();
    history_init(&books->history, books->process);
    books->last_block = 0;
    for (int space = 0; space < SPACE_COUNT; space++)
        books->live[space] = books->peak[space] = 0;
}

static void forget_process(struct log_books *books)
{
    history_deinit(&books->history);
    log_blocks_deinit(&books->blocks);
    g_clear_pointer(&books->mappings, g_sequence_free);
    log_table_deinit(&books->sites);
    log_table_deinit(&books->threads);
}

void log_books_init(struct log_books *books, struct profile *profile)
{
    *books = (struct log_books){
        .profile = profile,
        .timeline = timeline_create(),
        .names = g_string_chunk_new(1 << 10),
        .epochs = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint64_t)), 1)};
    open_process(books);
}

void log_books_deinit(struct log_books *books)
{
    forget_process(books);
    g_clear_pointer(&books->names, g_string_chunk_free);
    g_clear_pointer(&books->timeline, g_array_unref);
    g_clear_pointer(&books->epochs, g_array_unref);
}

/* The peak only rises, so a site that has not changed since then still holds its share of it. */
static inline struct site *save_share_of_peak(struct log_books *books, uint32_t index)
{
    struct site *site = profile_site(books->profile, (struct site_id){index});
    uint64_t *epoch = &g_array_index(books->epochs, uint64_t, index);
    if (*epoch != books->peak[site->space]) {
        *epoch = books->peak[site->space];
        site->account.peak = site->account.live;
        site->account.peak_blocks = site->account.live_blocks;
    }
    return site;
}

static inline void credit(struct log_books *books, uint32_t index, uint64_t size)
{
    struct site *site = save_share_of_peak(books, index);
    site->account.allocations++;
    site->account.allocated += size;
    site->account.live_blocks++;
    site->account.live += size;
    uint64_t live = books->live[site->space] += size;
    if (site->space == SPACE_HEAP) {
        books->now.allocations++;
        books->now.heap_high = MAX(books->now.heap_high, live);
        if (live > books->peak[SPACE_HEAP])
            profile_process(books->profile, books->process)->peak_ns = books->now.elapsed_ns;
    }
    books->peak[site->space] = MAX(books->peak[site->space], live);
}

static inline struct account *debit(struct log_books *books, uint32_t index, uint64_t size,
                                    int64_t blocks)
{
    struct site *site = save_share_of_peak(books, index);
    site->account.live -= size;
    site->account.live_blocks -= blocks;
    books->live[site->space] -= size;
    return &site->account;
}

static uint32_t add_site(struct log_books *books, const struct event *event)
{
    struct profile *profile = books->profile;
    g_autofree char *thread = event->thread ? g_strdup_printf("thread %u", event->thread) : NULL;
    struct site site = {.process = books->process,
                        .stack = event->stack,
                        .thread = thread ? g_string_chunk_insert_const(books->names, thread) : NULL,
                        .call = event->call ? event->call : "malloc",
                        .main_thread = thread && event->thread ==
                                                     profile_process(profile, books->process)->pid,
                        .space = event->kind == EVENT_MAP ? SPACE_MAPPED : SPACE_HEAP};
    g_array_append_val(books->epochs, books->peak[site.space]);
    return profile_add_site(profile, site).index;
}

static inline uint32_t site_of(struct log_books *books, const struct log_call *call)
{
    const struct event *event = &call->event;
    uint64_t key = (uint64_t)event->stack.index << 32 | event->thread << LIBMTRACE_CALL_BITS |
                   call->call_index;
    struct log_entry *entry = log_table_claim(&books->sites, key);
    if (!entry->id)
        entry->id = add_site(books, event);
    return entry->id;
}

static void enter_heap_call(struct log_books *books, struct log_call *call)
{
    struct event *event = &call->event;
    uint32_t site = event_makes_block(event) ? site_of(books, call) : 0;
    struct log_departures gone = log_blocks_apply(&books->blocks, event, site);
    books->unknown_frees += event->unknown;
    if (gone.released.id)
        debit(books, gone.released.id, gone.released.amount, 1)->temporary +=
            gone.released.key == books->last_block;
    if (gone.displaced.id)
        debit(books, gone.displaced.id, gone.displaced.amount, 1);
    if (site) {
        credit(books, site, event->size);
        books->last_block = event->block;
        books->without_backtrace += !event->stack.index;
    }
}

static void debit_mapping(struct log_mapping part, int remnants, void *context)
{
    debit(context, part.owner, part.end - part.start, 1 - remnants);
}

static void enter_mapping_call(struct log_books *books, const struct log_call *call)
{
    const struct event *event = &call->event;
    struct log_mapping range = log_mapping_of(event->block, event->size, 0);
    if (event->failed || range.start == range.end)
        return;
    log_mappings_cut(books->mappings, range, debit_mapping, books);
    if (event->kind == EVENT_UNMAP)
        return;
    range.owner = site_of(books, call);
    log_mappings_add(books->mappings, range);
    credit(books, range.owner, range.end - range.start);
    books->writable_code += (event->protection & PROT_WRITE) && (event->protection & PROT_EXEC);
}

static void switch_thread(struct log_books *books, uint32_t thread)
{
    struct process *process = profile_process(books->profile, books->process);
    if (!process->pid)
        process->pid = thread; /* The first to allocate is the main thread. */
    struct log_entry *entry = log_table_find(&books->threads, books->thread);
    if (entry)
        entry->amount = books->last_block;
    entry = log_table_claim(&books->threads, thread);
    entry->id = 1;
    books->thread = thread;
    books->last_block = entry->amount;
}

static void tick(struct log_books *books)
{
    books->now.heap = books->live[SPACE_HEAP];
    books->now.mapped = books->live[SPACE_MAPPED];
    books->next_tick_ns = log_ticks_add(books->timeline, &books->history, books->profile,
                                        books->first_site, books->now);
    books->now.heap_high = books->now.heap;
}

/* Until a log shows that it has times, its calls serve as a clock. */
static void tick_without_time(struct log_books *books, const struct event *event)
{
    if (event->elapsed_ns) {
        history_deinit(&books->history);
        history_init(&books->history, books->process);
        g_array_set_size(books->profile->history, 1);
    } else if (++books->calls >= history_due_ns(&books->history)) {
        log_ticks_add_history(&books->history, books->profile, books->first_site, books->calls);
    }
}

static void close_process(struct log_books *books)
{
    struct profile *profile = books->profile;
    for (uint32_t i = books->first_site; i < profile->sites->len; i++)
        save_share_of_peak(books, i);
    if (books->now.elapsed_ns > 0)
        tick(books);
    else
        log_ticks_add_history(&books->history, profile, books->first_site, books->calls + 1);
    history_thin(&books->history, HISTORY_KEPT_TICKS);
    if (books->history.ticks >= HISTORY_FEWEST_TICKS)
        g_array_append_vals(profile->history, books->history.rows->data, books->history.rows->len);
    struct process *process = profile_process(profile, books->process);
    process->threads = books->threads.count;
    process->end_ns = profile->duration_ns = books->now.elapsed_ns;
    books->missing_frees += books->blocks.owed;
    forget_process(books);
}

static void enter(struct log_books *books, struct log_call *call)
{
    const struct event *event = &call->event;
    if (event->process.index != books->process.index) {
        close_process(books);
        open_process(books);
    }
    if (event->thread != books->thread)
        switch_thread(books, event->thread);
    if (!books->now.elapsed_ns)
        tick_without_time(books, event);
    if (event->elapsed_ns > books->now.elapsed_ns) {
        /* Nothing has changed since the call before, so the tick can be taken when it was due. */
        if (event->elapsed_ns > books->next_tick_ns) {
            books->now.elapsed_ns = MAX(books->now.elapsed_ns, books->next_tick_ns);
            tick(books);
        }
        books->now.elapsed_ns = event->elapsed_ns;
    }
    if (call->resident)
        books->now.resident = call->resident;
    if (event->kind == EVENT_MAP || event->kind == EVENT_UNMAP)
        enter_mapping_call(books, call);
    else
        enter_heap_call(books, call);
}

void log_books_enter(struct log_books *books, struct log_call *calls, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct event *ahead = &calls[MIN(i + CALLS_AHEAD, count - 1)].event;
        log_table_prefetch(&books->blocks.live, ahead->block);
        if (ahead->old_block)
            log_table_prefetch(&books->blocks.live, ahead->old_block);
        enter(books, &calls[i]);
    }
}

void log_books_close(struct log_books *books)
{
    close_process(books);
    if (books->timeline->len)
        timeline_export(books->timeline, NULL, NULL, books->profile);
    for (struct site_id id = {1}; id.index < books->profile->sites->len; id.index++) {
        struct site *site = profile_site(books->profile, id);
        site->thread = profile_intern(books->profile, site->thread);
        site->call = profile_intern(books->profile, site->call);
    }
}

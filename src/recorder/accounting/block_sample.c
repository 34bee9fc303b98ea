#include "recorder/accounting/block_sample.h"

#include "recorder/accounting/sampling.h"
#include "recorder/support/clock.h"

static struct ledger_bar *create_bar(struct thread *thread, struct ledger_bar bar)
{
    struct process *process = thread->process;
    /* A signal handler that waited for its own thread would make the recording partial. */
    if (tls.holds_lock || !process_lock(process))
        return NULL;
    struct ledger_bar *created = image_add_bar(&process->image, bar);
    process_unlock();
    return created;
}

static void add_to_bar(struct thread *thread, uint32_t site, enum ledger_bar_kind kind,
                       uint64_t value, uint64_t weight)
{
    site -= thread->process->site_base;
    uint64_t key = (uint64_t)site << 16 | kind << 8 | (value ? 64 - __builtin_clzl(value) : 0);
    struct ledger_bar *bar = (struct ledger_bar *)map_get(&thread->bars, key);
    if (bar) {
        bar->least = value < bar->least ? value : bar->least;
        bar->most = value > bar->most ? value : bar->most;
        bar->weight += weight;
    } else if (map_make_room(&thread->bars)) {
        bar = create_bar(thread, (struct ledger_bar){site, kind, value, value, weight});
        if (bar)
            map_put(&thread->bars, key, (uintptr_t)bar);
    }
}

/* The block in hand will not be resized again. */
static void finish_resizes(struct thread *thread)
{
    struct followed_block *record = &thread->in_hand;
    thread->resized = NULL;
    if (!record->resizes)
        return;
    if (record->unfinished)
        record->unfinished->weight = 0;
    add_to_bar(thread, record->site, LEDGER_BAR_RESIZES, record->resizes, record->first_weight);
    add_to_bar(thread, record->site, LEDGER_BAR_FINAL_SIZE, record->size, record->first_weight);
}

static void count_resize(struct thread *thread)
{
    struct followed_block *record = &thread->in_hand;
    record->resizes += record->resizes < UINT32_MAX;
    struct ledger_bar bar = {record->site - thread->process->site_base, LEDGER_BAR_UNFINISHED,
                             record->resizes, record->size, record->first_weight};
    if (record->unfinished)
        *record->unfinished = bar;
    else
        record->unfinished = create_bar(thread, bar);
}

/* A sampled recording counts the blocks that it passes by in the thread's own storage. */
static uint64_t calls_of(const struct thread *thread)
{
    return thread->picker.calls + tls.passed_blocks;
}

static bool follow(struct thread *thread, const void *block, size_t size, uint32_t site,
                   uint64_t weight, uint64_t first_weight)
{
    struct followed_block *record = &thread->in_hand;
    bool goes_on = site && block_sample_awaits(thread);
    if (thread->resized && !goes_on)
        finish_resizes(thread);
    thread->resized = NULL;
    if (!site || !(goes_on || weight || first_weight))
        return false;
    record->site = site;
    record->size = size;
    record->weight = weight;
    if (goes_on) {
        count_resize(thread);
    } else {
        record->resizes = 0;
        record->first_weight = first_weight;
    }
    if (weight) {
        add_to_bar(thread, site, LEDGER_BAR_SIZE, size, weight);
        record->maker = &thread->picker;
        record->calls = calls_of(thread);
        record->born_ns = clock_now_ns(CLOCK_MONOTONIC);
    }
    if (followed_put(&thread->process->followed, block, record))
        return true;
    finish_resizes(thread);
    return false;
}

bool block_sample_begin(struct thread *thread, const void *block, size_t size,
                        struct attribution attribution)
{
    uint64_t weight = picker_weigh(&thread->picker, size);
    /* A sampled recording's blocks are a sample already, and too thin a one to pick from again. */
    if (sampling_interval)
        weight = sampling_estimate(size).blocks;
    uint64_t first_weight = weight;
    if (tls.moves && tls.moved) {
        first_weight = 0; /* Nobody knows how often it has been resized before. */
    } else if (weight != LEDGER_SAMPLED_BLOCK && attribution.site && !sampling_interval &&
               block_sample_wants_first(thread, attribution.account)) {
        thread->first_blocks++;
        first_weight = LEDGER_SAMPLED_BLOCK;
    }
    return follow(thread, block, size, attribution.site, weight, first_weight);
}

bool block_sample_resume(struct thread *thread, const void *block, size_t size, uint32_t site)
{
    return follow(thread, block, size, site, 0, 0);
}

static bool was_short_lived(const struct thread *thread, const struct followed_block *record)
{
    if (record->maker == &thread->picker)
        return calls_of(thread) - record->calls < LEDGER_SHORT_LIFE;
    return !sampling_interval && picker_calls(record->maker) - record->calls < LEDGER_SHORT_LIFE;
}

static void note_lifetime(struct thread *thread, const struct followed_block *record,
                          bool temporary)
{
    uint64_t now_ns = record->born_ns ? clock_now_ns(CLOCK_MONOTONIC) : 0;
    uint64_t lifetime_ns = !now_ns ? 0 : now_ns > record->born_ns ? now_ns - record->born_ns : 1;
    enum ledger_bar_kind kind = temporary                         ? LEDGER_BAR_TEMPORARY
                                : was_short_lived(thread, record) ? LEDGER_BAR_SHORT_LIVED
                                                                  : LEDGER_BAR_LONG_LIVED;
    add_to_bar(thread, record->site, kind, lifetime_ns, record->weight);
}

void block_sample_end(struct thread *thread, const void *block, enum block_sample_end how,
                      bool temporary)
{
    /* The last realloc may have failed, or freed its block. */
    if (thread->resized)
        finish_resizes(thread);
    struct followed_block *record = &thread->in_hand;
    if (!followed_take(&thread->process->followed, block, record))
        return;
    if (record->weight && how != BLOCK_SAMPLE_LOST)
        note_lifetime(thread, record, temporary);
    if (how == BLOCK_SAMPLE_RESIZED && record->first_weight) {
        thread->resized = block;
        picker_hold(&thread->picker);
    } else {
        finish_resizes(thread);
    }
}

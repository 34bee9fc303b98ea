/* show_walk PID|CORE [LEDGER]: prints what a walk of the heap finds, as JSON. With the ledger of
 * that process, it compares the blocks with those that the recorder knows. */
#include "base/clock.h"
#include "formats/ledger/file.h"
#include "process/core/core_file.h"
#include "process/core/hold.h"
#include "scan/shadow_copy.h"
#include "scan/walk/heap_walk.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_SHOWN = 10 };

static bool copy_shadow(struct block_table *table, const struct frozen_process *process,
                        const char *ledger)
{
    struct ledger_file file;
    ledger_file_init(&file, open(ledger, O_RDONLY));
    g_autoptr(GArray) offsets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) excused = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    ledger_file_list_images(&file, offsets);
    struct held_process held = {0};
    for (guint i = 0; i < offsets->len; i++) {
        struct image image;
        if (ledger_file_image(&file, g_array_index(offsets, uint64_t, i), &image) &&
            image.pid == process->pid)
            held.shadow_root = image.addresses.shadow;
    }
    ledger_file_deinit(&file);
    return held.shadow_root && shadow_copy(table, &process->space, &held, 0, excused);
}

static uint32_t block_at(const struct block_table *table, uint64_t start)
{
    uint32_t block = block_table_before(table, start);
    return block != NO_BLOCK && table->starts[block] == start ? block : NO_BLOCK;
}

/* Lists the first blocks of `some` that `others` lacks. */
static void print_lacking(const char *key, const struct block_table *some,
                          const struct block_table *others)
{
    printf("\"%s\": [", key);
    for (uint32_t block = 0, shown = 0; block < some->count && shown < MOST_SHOWN; block++)
        if (block_at(others, some->starts[block]) == NO_BLOCK)
            printf("%s\"%#" PRIx64 "+%" PRIu64 "\"", shown++ ? ", " : "", some->starts[block],
                   some->sizes[block]);
    printf("], ");
}

/* A block of churn.c starts with its address inverted, and then what malloc_usable_size() said. */
static void print_sizes(const struct block_table *blocks, const struct address_space *space)
{
    uint32_t counts[2] = {0};
    for (uint32_t block = 0; block < blocks->count; block++) {
        uint64_t words[2];
        address_space_read(space, blocks->starts[block], words, sizeof words);
        counts[words[1] == blocks->sizes[block]] += words[0] == ~blocks->starts[block];
    }
    printf("\"wrong_sizes\": %u, \"right_sizes\": %u, ", counts[0], counts[1]);
}

int main(int count, char **words)
{
    struct frozen_process process;
    struct frozen_files files = {0};
    struct error error;
    uint32_t pid = (uint32_t)strtoul(words[1], NULL, 10);
    if (!(pid ? process_hold(&process, pid, &files, &error)
              : core_file_open(&process, words[1], &files, &error))) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    g_autoptr(GArray) pointers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (guint i = 0; i < process.threads->len; i++)
        g_array_append_val(pointers,
                           g_array_index(process.threads, struct frozen_thread, i).thread_pointer);
    struct heap_walk walk;
    struct block_table blocks, known = {0};
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    heap_walk_init(&walk, &blocks, &process.space, pointers);
    printf("{\"milliseconds\": %" PRIu64 ", ",
           (clock_ns(CLOCK_MONOTONIC) - start_ns) / MILLISECOND_NS);
    if (count > 2 && copy_shadow(&known, &process, words[2])) {
        print_lacking("missed", &known, &blocks);
        print_lacking("invented", &blocks, &known);
        print_sizes(&blocks, &process.space);
    }
    process_release(&process, NULL);
    printf("\"blocks\": %u, \"arenas\": %u, \"mapped\": %u, \"caches\": %u, \"spans\": %u, "
           "\"live\": %" PRIu64 ", \"free\": %" PRIu64 ", \"may_settle\": %d, \"problems\": [",
           blocks.count, walk.arenas, walk.mapped_chunks, walk.thread_caches, walk.spans->len,
           walk.live_bytes, walk.free_bytes, heap_walk_may_settle(&walk));
    for (size_t kind = 0, shown = 0; kind < HEAP_PROBLEM_KINDS; kind++)
        if (walk.problems[kind])
            printf("%s\"%s\"", shown++ ? ", " : "", walk.problems[kind]);
    printf("]}\n");
    block_table_deinit(&known);
    block_table_deinit(&blocks);
    heap_walk_deinit(&walk);
    frozen_deinit(&process);
    return 0;
}

/* Any core must be read, and its heap walked, without a fault, and what is found must be in order.
 *
 * A core is megabytes of zeros, so an input is its size and then only its lines that are not zero,
 * as scripts/core_seed.py writes them. The mutator keeps them in place, and changes words as
 * damage to a heap would: to another pointer, to a near value or in their flags.
 */
#include "base/cleanup.h"
#include "process/core/core_file.h"
#include "process/procfs/proc_file.h"
#include "scan/walk/heap_walk.h"

#include <string.h>
#include <sys/mman.h>

enum { LINE_WORDS = 8, LARGEST_CORE = 1 << 28, LARGEST_RUN = 4096, MOST_CHANGES = 6 };

struct line {
    uint64_t offset, words[LINE_WORDS];
};

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

static uint64_t *any_word(GRand *random, struct line *lines, size_t count)
{
    return &lines[g_rand_int(random) % count].words[g_rand_int(random) % LINE_WORDS];
}

static void change(GRand *random, struct line *lines, size_t count)
{
    enum { COPY, NUDGE, FLIP, CLEAR, LINE, KINDS };
    /* The header and the table of segments come first, and are few of the lines. */
    size_t among = g_rand_int(random) % 8 ? count : MIN(count, 32);
    uint64_t *word = any_word(random, lines, among);
    switch (g_rand_int(random) % KINDS) {
    case COPY:
        *word = *any_word(random, lines, count);
        break;
    case NUDGE:
        *word += (uint64_t)g_rand_int_range(random, -8, 9) << g_rand_int(random) % 6 * 4;
        break;
    case FLIP:
        *word ^= UINT64_C(1) << g_rand_int(random) % (g_rand_boolean(random) ? 4 : 64);
        break;
    case CLEAR:
        *word = g_rand_boolean(random) ? 0 : UINT64_MAX;
        break;
    default:
        LLVMFuzzerMutate((uint8_t *)&lines[g_rand_int(random) % among], sizeof *lines,
                         sizeof *lines);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    if (size < sizeof(uint64_t) + sizeof(struct line))
        return LLVMFuzzerMutate(data, size, max_size);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    uint64_t *core_size = (uint64_t *)data;
    struct line *lines = (struct line *)(core_size + 1);
    size_t count = (size - sizeof *core_size) / sizeof *lines;
    if (g_rand_int(random) % 64 == 0)
        *core_size = lines[g_rand_int(random) % count].offset + g_rand_int(random) % sizeof *lines;
    for (guint left = 1 + g_rand_int(random) % MOST_CHANGES; left > 0; left--)
        change(random, lines, count);
    return size;
}

static int unpack(const uint8_t *data, size_t size)
{
    int fd = memfd_create("core", MFD_CLOEXEC);
    uint64_t core_size, run[LARGEST_RUN / sizeof(uint64_t)], start = 0, length = 0;
    memcpy(&core_size, data, sizeof core_size);
    for (size_t at = sizeof core_size; at + sizeof(struct line) <= size;
         at += sizeof(struct line)) {
        struct line line;
        memcpy(&line, data + at, sizeof line);
        if (line.offset % LARGEST_CORE != start + length || length == sizeof run) {
            g_assert_true(pwrite(fd, run, length, (off_t)start) == (ssize_t)length);
            start = line.offset % LARGEST_CORE;
            length = 0;
        }
        memcpy((char *)run + length, line.words, sizeof line.words);
        length += sizeof line.words;
    }
    g_assert_true(pwrite(fd, run, length, (off_t)start) == (ssize_t)length);
    g_assert_true(ftruncate(fd, (off_t)(core_size % LARGEST_CORE)) == 0);
    return fd;
}

static void check_areas(const struct address_space *space)
{
    uint64_t done = 0;
    for (guint i = 0; i < space->map.areas->len; i++) {
        const struct smaps_area *area = smaps_area(&space->map, i);
        g_assert_true(area->start >= done && area->start < area->end);
        done = area->end;
        char edge[64];
        address_space_read(space, area->end - sizeof edge / 2, edge, sizeof edge);
        g_autoptr(GArray) parts =
            address_space_pages(space, (struct span){area->start, area->end}, PAGES_TOUCHED);
        if (parts->len)
            g_assert_true(address_space_read(
                space, g_array_index(parts, struct span, parts->len - 1).end - 1, edge, 1));
    }
}

static void walk_heap(const struct frozen_process *process)
{
    g_autoptr(GArray) pointers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (guint i = 0; i < process->threads->len; i++)
        g_array_append_val(pointers,
                           g_array_index(process->threads, struct frozen_thread, i).thread_pointer);
    CLEANUP(block_table_deinit) struct block_table blocks = {0};
    CLEANUP(heap_walk_deinit) struct heap_walk walk = {0};
    heap_walk_init(&walk, &blocks, &process->space, pointers);
    for (uint32_t block = 0; block < blocks.count; block++)
        g_assert_true(block_table_find(&blocks, blocks.starts[block]) == block);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < sizeof(uint64_t))
        return 0;
    CLEANUP(fd_close) int fd = unpack(data, size);
    g_autofree char *path = proc_descriptor_path(PROC_SELF, (uint32_t)fd);
    CLEANUP(frozen_deinit) struct frozen_process process = {0};
    struct error error;
    if (core_file_open(&process, path, &(struct frozen_files){0}, &error)) {
        check_areas(&process.space);
        walk_heap(&process);
    }
    return 0;
}

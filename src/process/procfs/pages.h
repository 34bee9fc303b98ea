/* Which of a running process's pages are present, and what they hold. It is not stopped. */
#ifndef PROCESS_PROCFS_PAGES_H
#define PROCESS_PROCFS_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PAGES_IN_WINDOW = 1024 };

struct pages {
    int memory_fd, map_fd;
    uint64_t size;         /* Of a page. */
    uint64_t windows_left; /* Bounds the work on vast, empty ranges. */
    uint64_t first, count; /* The pages that `window` is about. */
    uint64_t window[PAGES_IN_WINDOW];
};

/* If it fails, so does every read, and every page seems present. */
void pages_open(struct pages *pages, uint32_t pid, uint64_t most_windows);
void pages_close(struct pages *pages);

bool pages_read(const struct pages *pages, uint64_t address, void *copy, size_t size);

/* Returns the start of the first page from `start` on that is present, or that is not; or `end`. */
uint64_t pages_find(struct pages *pages, uint64_t start, uint64_t end, bool present);

uint64_t pages_present_bytes(struct pages *pages, uint64_t start, uint64_t end);

#endif

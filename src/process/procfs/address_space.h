/* Reads another process's memory through /proc, with no ptrace call, or from a source such as a
 * core file. What cannot be read is zero. */
#ifndef PROCESS_PROCFS_ADDRESS_SPACE_H
#define PROCESS_PROCFS_ADDRESS_SPACE_H

#include "base/error.h"
#include "process/procfs/smaps.h"

#include <elf.h>
#include <glib.h>
#include <stdint.h>

struct span {
    uint64_t start, end;
};

/* Stands in for /proc. Any number of threads may call the first two. */
struct memory_source {
    bool (*read)(const struct memory_source *source, uint64_t address, void *copy, size_t size);
    void (*add_touched)(const struct memory_source *source, struct span span, GArray *parts);
    void (*destroy)(struct memory_source *source);
};

struct address_space {
    struct memory_source *source;
    uint32_t pid; /* Zero with a source. */
    uint32_t tid; /* A thread that lives: once the first has ended, its files in /proc are empty. */
    int memory_fd, pages_fd, maps_fd;
    bool is_open, may_read_directly;
    struct smaps map; /* After address_space_list(). */
    GArray *blanks;   /* struct span, in order. */
};

/* On failure errno says why. */
bool address_space_open(struct address_space *space, uint32_t pid, struct error *error);
/* It takes the source. The caller fills in the map. */
void address_space_open_source(struct address_space *space, struct memory_source *source);
void address_space_close(struct address_space *space);

/* Whether the process has ended, or replaced this memory by exec. */
bool address_space_is_gone(const struct address_space *space);

/* Fails if the process has gone. */
bool address_space_list(struct address_space *space);

static inline const struct smaps_area *address_space_area(const struct address_space *space,
                                                          uint64_t address)
{
    return smaps_area_at(&space->map, address);
}

/* From now on these spans (struct span), and no others, read as zero. NULL is none. */
void address_space_blank(struct address_space *space, const GArray *spans);

/* Returns whether all of it could be read. */
bool address_space_read(const struct address_space *space, uint64_t address, void *copy,
                        size_t size);

/* Pages that are not touched hold nothing that the process wrote, unless they are shared and have
 * been evicted. Those that are present are the touched ones that are not swapped out. */
enum page_state { PAGES_TOUCHED, PAGES_PRESENT };

/* Returns such parts of a span, as struct span. */
GArray *address_space_pages(const struct address_space *space, struct span span,
                            enum page_state state);

/* Reads the touched parts, and gives zeros for the rest. Returns whether there were any. */
bool address_space_read_touched(const struct address_space *space, uint64_t address, void *copy,
                                size_t size);

/* How far down a stack that holds `address` can reach: to the start of its area, or to the nearest
 * guard page. Those that madvise makes, as glibc's from 2.42 on, leave an area in one piece. The
 * search stops at `floor`. Zero if nothing is mapped there. */
uint64_t address_space_stack_bottom(const struct address_space *space, uint64_t address,
                                    uint64_t floor);

static inline bool span_holds(struct span span, uint64_t address)
{
    return address >= span.start && address < span.end;
}

static inline struct span span_within(struct span span, struct span bounds)
{
    return (struct span){MAX(span.start, bounds.start), MIN(span.end, bounds.end)};
}

static inline uint64_t span_overlap(struct span a, struct span b)
{
    struct span shared = span_within(a, b);
    return shared.end - MIN(shared.start, shared.end);
}

/* Adds to an array of struct span, as part of the last if that ends where this starts. */
void spans_append(GArray *spans, struct span span);

enum { MOST_SEGMENTS = 64 };

/* Reads the PT_LOAD headers of the module that starts at `base`, and returns how many there are. */
size_t address_space_segments(const struct address_space *space, uint64_t base,
                              Elf64_Phdr segments[MOST_SEGMENTS]);

#endif

#include "process/procfs/address_space.h"

#include "base/cleanup.h"
#include "base/compare.h"
#include "process/procfs/page_scan.h"
#include "process/procfs/proc_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/uio.h>

enum {
    PAGES_PER_READ = 4096,
    SWAPPED_SHIFT = 62, /* In an entry of pagemap. */
    PRESENT_SHIFT = 63,
    LEAST_DIRECT_READ = 16 << 10,
};

static bool find_living_thread(struct address_space *space)
{
    space->tid = proc_living_thread(space->pid);
    return proc_has_memory(space->pid, space->tid);
}

static int open_file(const struct address_space *space, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/task/%u/%s", space->pid, space->tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool address_space_open(struct address_space *space, uint32_t pid, struct error *error)
{
    *space = (struct address_space){.pid = pid};
    bool lives = find_living_thread(space);
    space->memory_fd = lives ? open_file(space, "mem") : -1;
    if (space->memory_fd < 0) {
        int cause = lives ? errno : ESRCH;
        error_set(error, "cannot read /proc/%u/mem: %s", pid, strerror(cause));
        errno = cause;
        return false;
    }
    space->is_open = true;
    /* A filter may answer that call by killing the caller. */
    space->may_read_directly = prctl(PR_GET_SECCOMP) == 0;
    space->pages_fd = open_file(space, "pagemap");
    space->maps_fd = open_file(space, "maps");
    return true;
}

void address_space_open_source(struct address_space *space, struct memory_source *source)
{
    *space = (struct address_space){
        .source = source, .memory_fd = -1, .pages_fd = -1, .maps_fd = -1, .is_open = true};
    smaps_init_from_fd(&space->map, -1);
}

void address_space_close(struct address_space *space)
{
    if (!space->is_open)
        return;
    if (space->source)
        space->source->destroy(space->source);
    fd_close(&space->memory_fd);
    fd_close(&space->pages_fd);
    fd_close(&space->maps_fd);
    smaps_deinit(&space->map);
    address_space_blank(space, NULL);
    space->is_open = false;
}

bool address_space_is_gone(const struct address_space *space)
{
    /* Otherwise it is an error that nothing is mapped there. */
    char byte;
    return pread(space->memory_fd, &byte, 1, 0) == 0;
}

bool address_space_list(struct address_space *space)
{
    if (space->source)
        return true;
    smaps_deinit(&space->map);
    if (!find_living_thread(space))
        return false;
    /* The kept one serves only while its thread lives, but a new one may be refused. */
    int fd = open_file(space, "maps");
    if (fd < 0 && lseek(space->maps_fd, 0, SEEK_SET) == 0)
        fd = fcntl(space->maps_fd, F_DUPFD_CLOEXEC, 0);
    return smaps_init_from_fd(&space->map, fd);
}

/* The direct call copies once where /proc copies twice, but is refused in more cases. */
static ssize_t read_some(const struct address_space *space, uint64_t address, void *copy,
                         size_t size)
{
    struct iovec local = {copy, size}, remote = {(void *)(uintptr_t)address, size};
    ssize_t got = space->may_read_directly && size >= LEAST_DIRECT_READ
                      ? process_vm_readv((pid_t)space->tid, &local, 1, &remote, 1, 0)
                      : 0;
    return got > 0 ? got : pread(space->memory_fd, copy, size, (off_t)address);
}

void address_space_blank(struct address_space *space, const GArray *spans)
{
    g_clear_pointer(&space->blanks, g_array_unref);
    if (!spans)
        return;
    g_autoptr(GArray) sorted = g_array_copy((GArray *)spans);
    g_array_sort(sorted, compare_leading_numbers);
    space->blanks = g_array_new(FALSE, FALSE, sizeof(struct span));
    uint64_t done = 0;
    for (guint i = 0; i < sorted->len; i++) {
        struct span span =
            span_within(g_array_index(sorted, struct span, i), (struct span){done, UINT64_MAX});
        if (span.start < span.end) {
            g_array_append_val(space->blanks, span);
            done = span.end;
        }
    }
}

static void apply_blanks(const GArray *blanks, struct span read, char *copy)
{
    const struct span *blank = (const struct span *)blanks->data, *end = blank + blanks->len;
    for (guint count = blanks->len; count > 1; count -= count / 2)
        blank += blank[count / 2].start <= read.start ? count / 2 : 0;
    for (; blank < end && blank->start < read.end; blank++) {
        struct span part = span_within(*blank, read);
        if (part.start < part.end)
            memset(copy + (part.start - read.start), 0, part.end - part.start);
    }
}

static bool read_process(const struct address_space *space, uint64_t address, void *copy,
                         size_t size)
{
    uint64_t page = (uint64_t)getpagesize();
    bool whole = true;
    for (size_t done = 0; done < size;) {
        ssize_t got = read_some(space, address + done, (char *)copy + done, size - done);
        if (got <= 0) {
            /* A process that has gone gives no error. */
            got = (ssize_t)MIN(size - done, got ? page - (address + done) % page : size);
            memset((char *)copy + done, 0, (size_t)got);
            whole = false;
        }
        done += (size_t)got;
    }
    return whole;
}

bool address_space_read(const struct address_space *space, uint64_t address, void *copy,
                        size_t size)
{
    bool whole = space->source ? space->source->read(space->source, address, copy, size)
                               : read_process(space, address, copy, size);
    if (space->blanks && space->blanks->len)
        apply_blanks(space->blanks, (struct span){address, address + size}, copy);
    return whole;
}

void spans_append(GArray *spans, struct span span)
{
    struct span *last = spans->len ? &g_array_index(spans, struct span, spans->len - 1) : NULL;
    if (last && last->end == span.start)
        last->end = span.end;
    else
        g_array_append_val(spans, span);
}

GArray *address_space_pages(const struct address_space *space, struct span span,
                            enum page_state state)
{
    uint64_t size = (uint64_t)getpagesize(), states[PAGES_PER_READ];
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(struct span));
    if (span.start >= span.end)
        return parts;
    if (space->source) {
        space->source->add_touched(space->source, span, parts);
        return parts;
    }
    bool with_swapped = state == PAGES_TOUCHED;
    uint64_t kinds = PAGE_KIND_PRESENT | (with_swapped ? PAGE_KIND_SWAPPED : 0);
    /* A runtime may reserve terabytes, of which pagemap would tell each page. */
    g_autoptr(GArray) runs = !with_swapped || span.end - span.start > PAGES_PER_READ * size
                                 ? page_scan(space->pages_fd, span.start / size * size,
                                             (span.end + size - 1) / size * size, kinds)
                                 : NULL;
    for (guint i = 0; runs && i < runs->len; i++) {
        const struct page_run *run = &g_array_index(runs, struct page_run, i);
        spans_append(parts, span_within((struct span){run->start, run->end}, span));
    }
    for (uint64_t page = span.start / size; !runs && page * size < span.end;) {
        size_t count = MIN(PAGES_PER_READ, (span.end - 1) / size + 1 - page);
        bool known = pread(space->pages_fd, states, count * sizeof *states,
                           (off_t)(page * sizeof *states)) == (ssize_t)(count * sizeof *states);
        /* Reading a shared page would make it resident for good. */
        bool may_guess = !known && !address_space_area(space, page * size)->shared;
        for (size_t i = 0; i < count; i++, page++)
            if (known ? states[i] >> (with_swapped ? SWAPPED_SHIFT : PRESENT_SHIFT) : may_guess)
                spans_append(parts,
                             span_within((struct span){page * size, (page + 1) * size}, span));
    }
    return parts;
}

bool address_space_read_touched(const struct address_space *space, uint64_t address, void *copy,
                                size_t size)
{
    g_autoptr(GArray) parts =
        address_space_pages(space, (struct span){address, address + size}, PAGES_TOUCHED);
    size_t done = 0;
    for (guint i = 0; i < parts->len; i++) {
        struct span part = g_array_index(parts, struct span, i);
        memset((char *)copy + done, 0, part.start - address - done);
        address_space_read(space, part.start, (char *)copy + (part.start - address),
                           part.end - part.start);
        done = part.end - address;
    }
    memset((char *)copy + done, 0, size - done);
    return parts->len > 0;
}

/* A guard counts as touched, and cannot be read. Linux 6.13 and 6.14 tell no more of it. */
static uint64_t end_of_last_guard(const struct address_space *space, struct span span)
{
    uint64_t size = (uint64_t)getpagesize();
    g_autoptr(GArray) parts = address_space_pages(space, span, PAGES_TOUCHED);
    for (guint i = parts->len; i-- > 0;) {
        struct span part = g_array_index(parts, struct span, i);
        for (char byte; part.end > part.start; part.end -= size)
            if (pread(space->memory_fd, &byte, 1, (off_t)(part.end - 1)) != 1)
                return part.end;
    }
    return 0;
}

uint64_t address_space_stack_bottom(const struct address_space *space, uint64_t address,
                                    uint64_t floor)
{
    uint64_t size = (uint64_t)getpagesize(), start = address_space_area(space, address)->start;
    uint64_t bottom = MAX(start, floor / size * size);
    for (uint64_t top = address / size * size; start && !space->source && top > bottom;) {
        uint64_t step = MIN(top - bottom, PAGES_PER_READ * size);
        uint64_t guard_end = end_of_last_guard(space, (struct span){top - step, top});
        if (guard_end)
            return guard_end;
        top -= step;
    }
    return start ? bottom : 0;
}

size_t address_space_segments(const struct address_space *space, uint64_t base,
                              Elf64_Phdr segments[MOST_SEGMENTS])
{
    Elf64_Ehdr file;
    if (!address_space_read(space, base, &file, sizeof file) ||
        memcmp(file.e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    size_t count = 0, all = MIN(file.e_phnum, MOST_SEGMENTS);
    address_space_read(space, base + file.e_phoff, segments, all * sizeof *segments);
    for (size_t i = 0; i < all; i++)
        if (segments[i].p_type == PT_LOAD)
            segments[count++] = segments[i];
    return count;
}

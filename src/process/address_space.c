#include "process/address_space.h"

#include "base/cleanup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/uio.h>

enum { PAGES_PER_READ = 4096, PRESENT_OR_SWAPPED_SHIFT = 62, LEAST_DIRECT_READ = 16 << 10 };

static char *path_of(const struct address_space *space, const char *name)
{
    return g_strdup_printf("/proc/%u/task/%u/%s", space->pid, space->tid, name);
}

GArray *address_space_threads(const struct address_space *space)
{
    GArray *tids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autofree char *path = g_strdup_printf("/proc/%u/task", space->pid);
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        uint32_t tid = (uint32_t)strtoul(name, NULL, 10);
        g_array_append_val(tids, tid);
    }
    return tids;
}

static bool find_living_thread(struct address_space *space)
{
    g_autoptr(GArray) tids = address_space_threads(space);
    for (guint i = 0; i < tids->len; i++) {
        space->tid = g_array_index(tids, uint32_t, i);
        g_autofree char *path = path_of(space, "statm");
        g_autofree char *sizes = NULL;
        if (g_file_get_contents(path, &sizes, NULL, NULL) && sizes[0] != '0')
            return true;
    }
    errno = ESRCH;
    return false;
}

static int open_file(const struct address_space *space, const char *name)
{
    g_autofree char *path = path_of(space, name);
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

void address_space_close(struct address_space *space)
{
    if (!space->is_open)
        return;
    fd_close(&space->memory_fd);
    fd_close(&space->pages_fd);
    fd_close(&space->maps_fd);
    smaps_deinit(&space->map);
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
    smaps_deinit(&space->map);
    if (!find_living_thread(space))
        return false;
    /* The kept one serves only while its thread lives, but a new one may be refused. */
    int fd = open_file(space, "maps");
    if (fd < 0 && lseek(space->maps_fd, 0, SEEK_SET) == 0)
        fd = fcntl(space->maps_fd, F_DUPFD_CLOEXEC, 0);
    return smaps_init_from_fd(&space->map, fd);
}

static int compare_with_area(const void *key, const void *entry)
{
    uint64_t address = *(const uint64_t *)key;
    const struct smaps_area *area = entry;
    return address < area->start ? -1 : address >= area->end;
}

const struct smaps_area *address_space_area(const struct address_space *space, uint64_t address)
{
    static const struct smaps_area nothing = {.name = ""};
    const struct smaps_area *area = bsearch(&address, space->map.areas->data, space->map.areas->len,
                                            sizeof *area, compare_with_area);
    return area ? area : &nothing;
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

bool address_space_read(const struct address_space *space, uint64_t address, void *copy,
                        size_t size)
{
    uint64_t page = (uint64_t)getpagesize();
    bool whole = true;
    for (size_t done = 0; done < size;) {
        ssize_t got = read_some(space, address + done, (char *)copy + done, size - done);
        if (got <= 0) {
            got = (ssize_t)MIN(size - done, page - (address + done) % page);
            memset((char *)copy + done, 0, (size_t)got);
            whole = false;
        }
        done += (size_t)got;
    }
    return whole;
}

static void add_part(GArray *parts, guint first, struct span part)
{
    struct span *last =
        parts->len > first ? &g_array_index(parts, struct span, parts->len - 1) : NULL;
    if (last && last->end == part.start)
        last->end = part.end;
    else
        g_array_append_val(parts, part);
}

void address_space_touched(const struct address_space *space, struct span span, GArray *parts)
{
    uint64_t size = (uint64_t)getpagesize(), states[PAGES_PER_READ];
    guint first = parts->len;
    for (uint64_t page = span.start / size; page * size < span.end && span.start < span.end;) {
        size_t count = MIN(PAGES_PER_READ, (span.end - 1) / size + 1 - page);
        /* A shared page may be in use without being in this process's tables. */
        bool known = !address_space_area(space, page * size)->shared &&
                     pread(space->pages_fd, states, count * sizeof *states,
                           (off_t)(page * sizeof *states)) == (ssize_t)(count * sizeof *states);
        for (size_t i = 0; i < count; i++, page++)
            if (!known || states[i] >> PRESENT_OR_SWAPPED_SHIFT)
                add_part(parts, first,
                         span_within((struct span){page * size, (page + 1) * size}, span));
    }
}

bool address_space_read_touched(const struct address_space *space, uint64_t address, void *copy,
                                size_t size)
{
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(struct span));
    address_space_touched(space, (struct span){address, address + size}, parts);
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

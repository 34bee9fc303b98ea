#include "recorder/events/log_tail.h"

#include "recorder/support/memory.h"
#include "recorder/support/os.h"
#include "recorder/support/text.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>

/* The log's lock guards the buffer. */
static const char *path_beside(const char *log, uint64_t inode)
{
    static char path[PATH_MAX];
    struct text text = text_in(path, sizeof path);
    text_add_bytes(&text, log, text_base_name(log) - log);
    text_add(&text, TAIL_PREFIX);
    text_add_number(&text, inode, 10);
    return text.cut ? "" : path;
}

/* Writing reserves the disk space, so that no store can get SIGBUS. */
static struct tail *fill_and_map(int fd)
{
    struct tail *blank = memory_create(sizeof *blank);
    bool filled = blank && os_write(fd, blank, sizeof *blank, 0) == 0;
    if (filled && !os_failed(os_call(mmap, blank, sizeof *blank, PROT_READ | PROT_WRITE,
                                     MAP_SHARED | MAP_FIXED, fd, 0)))
        return blank;
    memory_destroy(blank, sizeof *blank);
    return NULL;
}

struct tail *log_tail_create(const char *log, uint64_t inode, unsigned mode)
{
    long fd = os_call(openat, AT_FDCWD, path_beside(log, inode),
                      O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode & 0644);
    if (fd < 0)
        return NULL;
    struct tail *tail = fill_and_map((int)fd);
    os_call(close, fd);
    if (!tail)
        log_tail_remove(log, inode);
    return tail;
}

void log_tail_remove(const char *log, uint64_t inode)
{
    os_call(unlinkat, AT_FDCWD, path_beside(log, inode), 0);
}

#include "recorder/events/log_file.h"

#include "recorder/memory.h"
#include "recorder/os.h"
#include "recorder/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    /* Above the numbers that programs expect to get, and that shells let scripts choose. */
    HIGH_DESCRIPTOR = 768,
    MOST_PADDING = 64 << 10,
    OPEN_FLAGS = O_CLOEXEC | O_NOCTTY,
};

static int move_high(long fd)
{
    long high = os_call(fcntl, fd, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (high < 0)
        return (int)fd;
    os_call(close, fd);
    return (int)high;
}

static bool leads_to_file(const struct log_file *file, long fd)
{
    struct stat status = {0};
    return os_call(fstat, fd, &status) == 0 && status.st_dev == file->device &&
           status.st_ino == file->inode;
}

static int access_flags(const struct log_file *file)
{
    return OPEN_FLAGS | (file->is_stream ? O_WRONLY | O_APPEND : O_RDWR);
}

static bool reach_file(struct log_file *file)
{
    if (leads_to_file(file, file->fd))
        return true;
    long fd = file->path[0] ? os_call(openat, AT_FDCWD, file->path, access_flags(file) | O_NONBLOCK)
                            : os_call(fcntl, 2, F_DUPFD_CLOEXEC, 3);
    bool found = leads_to_file(file, fd);
    if (found)
        file->fd = move_high(fd);
    else if (fd >= 0)
        os_call(close, fd);
    return found;
}

static void adopt(struct log_file *file, long fd)
{
    struct stat status = {0};
    os_call(fstat, fd, &status);
    file->fd = move_high(fd);
    file->device = status.st_dev;
    file->inode = status.st_ino;
}

/* A name like /dev/stderr may lead to a regular file that the program writes too. */
static bool can_be_mapped(const char *path)
{
    struct stat status = {0};
    if (os_call(newfstatat, AT_FDCWD, path, &status, 0) == 0 && !S_ISREG(status.st_mode))
        return false;
    return !text_starts_with(path, "/dev/std") && !text_starts_with(path, "/dev/fd/") &&
           !text_starts_with(path, "/proc/");
}

/* Truncating a file that another process has mapped would kill it, so that one is replaced. */
static long create(const struct log_file *file, int flags, int mode)
{
    flags |= access_flags(file) | O_CREAT;
    long fd = os_call(openat, AT_FDCWD, file->path, flags, mode);
    if (fd < 0 || file->is_stream)
        return fd;
    if (os_call(flock, fd, LOCK_EX | LOCK_NB) != -EWOULDBLOCK) {
        os_call(ftruncate, fd, 0);
        return fd;
    }
    os_call(close, fd);
    os_call(unlinkat, AT_FDCWD, file->path, 0);
    fd = os_call(openat, AT_FDCWD, file->path, flags | O_EXCL, mode);
    os_call(flock, fd, LOCK_EX | LOCK_NB);
    return fd;
}

static void reset(struct log_file *file)
{
    memset(file, 0, offsetof(struct log_file, path) + 1);
}

int log_file_open(struct log_file *file, const char *path, unsigned options)
{
    reset(file);
    struct text absolute = text_in(file->path, sizeof file->path);
    text_add_absolute(&absolute, path);
    if (absolute.cut)
        return ENAMETOOLONG;
    file->is_stream = options & LOG_FILE_STREAM || !can_be_mapped(file->path);
    long fd = options & LOG_FILE_UNIQUE ? create(file, O_EXCL, 0600) : create(file, 0, 0666);
    if (fd < 0)
        return (int)-fd;
    adopt(file, fd);
    return 0;
}

bool log_file_open_standard_error(struct log_file *file)
{
    reset(file);
    file->is_stream = true;
    long fd = os_call(fcntl, 2, F_DUPFD_CLOEXEC, 3);
    if (fd >= 0)
        adopt(file, fd);
    return fd >= 0;
}

void log_file_close(struct log_file *file)
{
    memory_destroy(file->window, file->window_size);
    if (file->inode && leads_to_file(file, file->fd))
        os_call(close, file->fd);
    reset(file);
}

static void drop_window(struct log_file *file)
{
    char *window = file->window;
    file->window = NULL;
    memory_destroy(window, file->window_size);
}

/* Writing the padding reserves its disk space, so that no store can get SIGBUS. */
static bool move_window(struct log_file *file, size_t needed)
{
    static char padding[MOST_PADDING];
    size_t size = os_round_to_pages(needed + file->length / 4);
    size = size < sizeof padding ? size : sizeof padding;
    if (padding[size - 1] != '\n')
        memset(padding, '\n', size);
    drop_window(file);
    if (size < needed || !os_write(file->fd, padding, size, (off_t)file->length))
        return false;
    file->window_offset = file->length & -os_page_size();
    file->window_size = file->length + size - file->window_offset;
    long window = os_call(mmap, NULL, file->window_size, PROT_READ | PROT_WRITE, MAP_SHARED,
                          file->fd, file->window_offset);
    if (os_failed(window))
        return false;
    char *moved = memory_grow((char *)window, file->window_size, file->window_size);
    file->window = moved ? moved : (char *)window;
    return true;
}

static bool window_has_room(const struct log_file *file, size_t size)
{
    return file->window && file->length + size <= file->window_offset + file->window_size;
}

/* What a kill leaves of a line then lacks its start, and cannot pass for one with a lesser size. */
static void copy_backwards(char *target, const char *bytes, size_t size)
{
    enum { STEP = 16 };
    for (; size >= STEP; size -= STEP) {
        __builtin_memcpy(target + size - STEP, bytes + size - STEP, STEP);
        __atomic_signal_fence(__ATOMIC_RELEASE);
    }
    memcpy(target, bytes, size);
}

/* A file that has lost something ends in an unfinished line, which tells readers so. */
static void write_trailer(struct log_file *file)
{
    size_t size = file->trailer ? strlen(file->trailer) : 0;
    file->failed = file->failed || !os_write(file->fd, file->trailer, size, (off_t)file->length);
    os_call(ftruncate, file->fd,
            file->failed ? file->length - !!file->length : file->length + size);
}

static COLD void write_through(struct log_file *file, const char *bytes, size_t size)
{
    file->failed =
        !os_write(file->fd, bytes, size, file->is_stream ? OS_AT_POSITION : (off_t)file->length);
    file->length += file->failed ? 0 : size;
    if (!file->is_stream)
        write_trailer(file);
}

void log_file_append(struct log_file *file, const char *bytes, size_t size)
{
    if (UNLIKELY(!window_has_room(file, size))) {
        file->failed = file->failed || !reach_file(file);
        if (file->failed)
            return;
        if (file->is_stream || file->trailer || !move_window(file, size)) {
            write_through(file, bytes, size);
            return;
        }
    }
    copy_backwards(file->window + (file->length - file->window_offset), bytes, size);
    file->length += size;
}

void log_file_set_trailer(struct log_file *file, const char *trailer)
{
    if (file->is_stream) {
        if (trailer && !file->trailer)
            log_file_append(file, trailer, strlen(trailer));
        file->trailer = trailer;
        return;
    }
    file->trailer = trailer;
    if (!reach_file(file))
        return;
    drop_window(file);
    write_trailer(file);
}

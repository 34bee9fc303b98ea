#include "recorder/events/log_file.h"

#include "recorder/events/log_tail.h"
#include "recorder/support/memory.h"
#include "recorder/support/os.h"
#include "recorder/support/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

enum {
    /* Above the numbers that programs expect to get, and that shells let scripts choose. */
    HIGH_DESCRIPTOR = 768,
    /* Writing this much line by line costs about as much as making a tail. */
    MOST_DIRECT_BYTES = 16 << 10,
    OPEN_FLAGS = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY,
};

static int move_high(long fd)
{
    long high = os_call(fcntl, fd, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (high < 0)
        return (int)fd;
    os_call(close, fd);
    return (int)high;
}

/* It also notes the file's length. */
static bool leads_to_file(struct log_file *file, long fd)
{
    struct stat status = {0};
    if (os_call(fstat, fd, &status) != 0 || status.st_dev != file->device ||
        status.st_ino != file->inode)
        return false;
    if ((uint64_t)status.st_size != file->length)
        file->trailer_written = 0;
    file->length = status.st_size;
    return true;
}

static bool reach_file(struct log_file *file)
{
    if (leads_to_file(file, file->fd))
        return true;
    long fd = file->path[0] ? os_call(openat, AT_FDCWD, file->path, OPEN_FLAGS | O_NONBLOCK)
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
    file->mode = status.st_mode;
}

/* A name like /dev/stderr may lead to a regular file that the program writes too. */
static bool is_own_file(const char *path)
{
    struct stat status = {0};
    if (os_call(newfstatat, AT_FDCWD, path, &status, 0) == 0 && !S_ISREG(status.st_mode))
        return false;
    return !text_starts_with(path, "/dev/std") && !text_starts_with(path, "/dev/fd/") &&
           !text_starts_with(path, "/proc/");
}

/* A file that another process is writing is replaced, or their lines would be mixed. */
static long create(const struct log_file *file, int flags, int mode)
{
    flags |= OPEN_FLAGS | O_CREAT;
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
    file->is_stream = options & LOG_FILE_STREAM || !is_own_file(file->path);
    long fd = options & LOG_FILE_UNIQUE ? create(file, O_EXCL, 0600) : create(file, 0, 0666);
    if (fd < 0)
        return (int)-fd;
    adopt(file, fd);
    /* A program that was killed may have left one. */
    if (!file->is_stream)
        log_tail_remove(file->path, file->inode);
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
    memory_destroy(file->tail, sizeof *file->tail);
    if (file->inode && leads_to_file(file, file->fd))
        os_call(close, file->fd);
    reset(file);
}

/* A file that has lost something ends in an unfinished line, which tells readers so. */
static void put(struct log_file *file, const char *bytes, size_t size)
{
    if (file->failed || !size)
        return;
    file->failed = os_write(file->fd, bytes, size, OS_AT_POSITION) != 0;
    if (!file->failed)
        file->length += size;
    else if (!file->is_stream)
        os_call(ftruncate, file->fd, file->length - !!file->length);
}

/* Returns false if nothing more can be written. */
static bool catch_up(struct log_file *file)
{
    file->failed = file->failed || !reach_file(file);
    if (!file->failed && file->trailer_written) {
        file->length -= file->trailer_written;
        file->trailer_written = 0;
        os_call(ftruncate, file->fd, file->length);
    }
    uint64_t length = file->tail ? file->tail->length : 0;
    if (length > file->tail_written && length <= TAIL_CAPACITY)
        put(file, file->tail->bytes + file->tail_written, length - file->tail_written);
    return !file->failed;
}

static void drop_tail(struct log_file *file)
{
    struct tail *tail = file->tail;
    file->tail = NULL;
    if (tail)
        log_tail_remove(file->path, file->inode);
    memory_destroy(tail, sizeof *tail);
}

/* `lines` have just been written. */
static void start_batch(struct log_file *file, const char *lines, size_t size)
{
    if (!file->tail && (file->direct_bytes += size) > MOST_DIRECT_BYTES) {
        file->direct_bytes = 0;
        file->tail = log_tail_create(file->path, file->inode, file->mode);
    }
    file->tail_written = size;
    if (file->tail &&
        (file->failed || !log_tail_restart(file->tail, file->length - size, lines, size)))
        drop_tail(file);
}

static void put_trailer(struct log_file *file)
{
    size_t size = file->trailer ? strlen(file->trailer) : 0;
    put(file, file->trailer, size);
    file->trailer_written = size;
}

static COLD void write_through(struct log_file *file, const char *bytes, size_t size)
{
    if (!catch_up(file)) {
        drop_tail(file);
        return;
    }
    put(file, bytes, size);
    if (file->is_stream)
        return;
    if (file->trailer)
        put_trailer(file);
    else
        start_batch(file, bytes, size);
}

void log_file_append(struct log_file *file, const char *bytes, size_t size)
{
    if (UNLIKELY(!file->tail || !log_tail_add(file->tail, bytes, size)))
        write_through(file, bytes, size);
}

void log_file_set_trailer(struct log_file *file, const char *trailer)
{
    bool had_one = file->trailer;
    file->trailer = trailer;
    if (file->is_stream) {
        if (trailer && !had_one)
            write_through(file, trailer, strlen(trailer));
        return;
    }
    if (catch_up(file))
        put_trailer(file);
    drop_tail(file);
}

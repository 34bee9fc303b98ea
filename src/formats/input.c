#include "formats/input.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file_tests.h"
#include "formats/command_line.h"
#include "formats/folder/folder.h"
#include "formats/folder/spool.h"
#include "formats/heap/file.h"
#include "formats/log/file.h"
#include "profile/log_facts.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LARGEST_STREAM = 1 << 30 };

static GBytes *read_stream(int fd, uint8_t first, const char *name, struct error *error)
{
    g_autoptr(GByteArray) bytes = g_byte_array_append(g_byte_array_new(), &first, 1);
    uint8_t block[1 << 16];
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(read(fd, block, sizeof block))) != 0;) {
        if (size < 0) {
            error_set(error, "%s: cannot read: %s", name, strerror(errno));
            return NULL;
        }
        if (g_byte_array_append(bytes, block, (guint)size)->len > LARGEST_STREAM) {
            error_set(error, "%s: more than 1 GiB in a pipe; name a file instead", name);
            return NULL;
        }
    }
    return g_byte_array_free_to_bytes(g_steal_pointer(&bytes));
}

static GBytes *map_file(int fd, const char *name, struct error *error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, &cause);
    if (!file)
        error_set(error, "%s: cannot read: %s", name, cause->message);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

/* A file that is being read. */
struct input {
    int fd;
    const char *name;
    const char *path; /* NULL for standard input. */
    bool rereads;     /* A log's events are wanted, even from a pipe. */
};

static bool read_log(struct profile *profile, const struct input *input,
                     const struct log_origin *origin, const struct stat *status,
                     struct error *error)
{
    if (!log_file_read(profile, origin, error))
        return false;
    if (S_ISREG(status->st_mode)) {
        profile->log->path = profile_intern(profile, input->path);
        profile->log->modified_ns = timespec_ns(status->st_mtim);
    }
    return true;
}

/* Copies a pipe to a nameless file, from which `origin` then reads. The caller closes `spool`. */
static bool spool_pipe(struct log_origin *origin, int *spool, struct error *error)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "heapledger-XXXXXX", NULL);
    *spool = mkostemp(path, O_CLOEXEC);
    bool stored = *spool >= 0 && unlink(path) == 0;
    uint8_t block[1 << 16];
    memcpy(block, origin->head, origin->head_size);
    uint64_t total = 0;
    for (ssize_t size = (ssize_t)origin->head_size; stored && size != 0;) {
        errno = ENOSPC; /* What a short write means. */
        stored = write(*spool, block, size) == size;
        total += size;
        if (stored && (size = TEMP_FAILURE_RETRY(read(origin->fd, block, sizeof block))) < 0)
            return error_set(error, "%s: cannot read: %s", origin->name, strerror(errno));
    }
    *origin = (struct log_origin){*spool, origin->name, true, total, NULL, 0, NULL};
    return stored || error_set(error, "%s: cannot keep a copy in %s: %s", origin->name,
                               g_get_tmp_dir(), strerror(errno));
}

static bool is_core(int fd)
{
    Elf64_Ehdr header;
    return pread(fd, &header, sizeof header, 0) == sizeof header &&
           memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type == ET_CORE;
}

bool input_is_core(const char *path)
{
    CLEANUP(fd_close)
    int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    return is_core(fd);
}

static bool read_file(struct profile *profile, const struct input *input, struct error *error)
{
    const char *name = input->name;
    struct stat status;
    if (fstat(input->fd, &status) != 0)
        return error_set(error, "%s: cannot read: %s", name, strerror(errno));
    if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
        return error_set(error, "%s: is a terminal or a device, not a recording", name);
    bool is_file = S_ISREG(status.st_mode);
    uint8_t first = 0;
    ssize_t got =
        TEMP_FAILURE_RETRY(is_file ? pread(input->fd, &first, 1, 0) : read(input->fd, &first, 1));
    if (got < 0)
        return error_set(error, "%s: cannot read: %s", name, strerror(errno));
    if (got == 0 && g_str_has_suffix(name, ".heap"))
        return error_set(error, "%s: is empty, not a recording", name);

    if (is_file && is_core(input->fd))
        return error_set(error, "%s: is a core file; heapledger inspect makes a recording of it",
                         name);
    if (first != HEAP_FIRST_BYTE) {
        struct log_origin origin = {input->fd,         name, is_file, status.st_size, &first,
                                    is_file ? 0 : got, NULL};
        CLEANUP(fd_close) int spool = -1;
        return (is_file || !input->rereads || spool_pipe(&origin, &spool, error)) &&
               read_log(profile, input, &origin, &status, error);
    }
    g_autoptr(GBytes) bytes =
        is_file ? map_file(input->fd, name, error) : read_stream(input->fd, first, name, error);
    if (!bytes || !heap_file_parse(profile, bytes, name, error))
        return false;
    command_line_mask_all(profile);
    return true;
}

static char *actual_path(const char *path)
{
    char *folder = g_file_test(path, G_FILE_TEST_EXISTS) ? NULL : spool_find_folder(path);
    return folder ? folder : g_strdup(path);
}

bool input_read(struct profile *profile, const char *path, bool rereads, struct error *error)
{
    if (strcmp(path, "-") == 0)
        return read_file(profile, &(struct input){STDIN_FILENO, "standard input", NULL, rereads},
                         error);
    g_autofree char *actual = actual_path(path);
    if (g_file_test(actual, G_FILE_TEST_IS_DIR))
        return folder_read(profile, actual, error);
    CLEANUP(fd_close) int fd = open(actual, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return error_set(error, "%s: cannot open: %s", actual, strerror(errno));
    return read_file(profile, &(struct input){fd, actual, actual, rereads}, error);
}

/* Whether `output` is, under any name, a file of the folder. */
static bool has_member(const char *folder, const char *output)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *member = g_build_filename(folder, name, NULL);
        if (is_same_file(output, member))
            return true;
    }
    return false;
}

bool input_includes(const char *path, const char *output)
{
    struct stat recording;
    if (strcmp(path, "-") == 0)
        return fstat(STDIN_FILENO, &recording) == 0 && S_ISREG(recording.st_mode) &&
               is_file_at(&recording, output);
    g_autofree char *actual = actual_path(path);
    return is_same_file(actual, output) || has_member(actual, output);
}

#include "cli/load.h"

#include "analysis/suppressions.h"
#include "base/cleanup.h"
#include "formats/folder.h"
#include "formats/heap_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum { LARGEST_STREAM = 1 << 30 };

static GBytes *read_stream(int fd, const char *name, struct error *error)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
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

static bool read_file(struct profile *profile, int fd, const char *name, struct error *error)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_set(error, "%s: cannot read: %s", name, strerror(errno));
    if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
        return error_set(error, "%s: is a terminal or a device, not a recording", name);
    g_autoptr(GBytes) bytes =
        S_ISREG(status.st_mode) ? map_file(fd, name, error) : read_stream(fd, name, error);
    if (!bytes)
        return false;
    if (g_bytes_get_size(bytes) == 0)
        return error_set(error, "%s: is empty, not a recording", name);
    return heap_file_parse(profile, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), name,
                           error);
}

static char *actual_path(const char *path)
{
    g_autofree char *folder = g_strconcat(path, ".d", NULL);
    bool unsealed =
        !g_file_test(path, G_FILE_TEST_EXISTS) && g_file_test(folder, G_FILE_TEST_IS_DIR);
    return g_strdup(unsealed ? folder : path);
}

static bool read_recording(struct profile *profile, const char *path, struct error *error)
{
    if (strcmp(path, "-") == 0)
        return read_file(profile, STDIN_FILENO, "standard input", error);
    g_autofree char *actual = actual_path(path);
    if (g_file_test(actual, G_FILE_TEST_IS_DIR))
        return folder_read(profile, actual, error);
    CLEANUP(fd_close) int fd = open(actual, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return error_set(error, "%s: cannot open: %s", actual, strerror(errno));
    return read_file(profile, fd, actual, error);
}

bool load_recording(struct profile *profile, const char *path,
                    const struct symbolizer_options *symbols, struct error *error)
{
    if (!read_recording(profile, path, error))
        return false;
    struct symbolizer *symbolizer = symbolizer_create(symbols);
    symbolizer_resolve(symbolizer, profile);
    symbolizer_destroy(symbolizer);
    suppressions_apply(&(struct suppressions){0}, profile);
    return true;
}

static bool is_same_file(const struct stat *file, const char *path)
{
    struct stat other;
    return stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

/* Whether `output` is, under any name, a file of the folder. */
static bool folder_holds(const char *folder, const char *output)
{
    struct stat file;
    g_autoptr(GDir) listing = stat(output, &file) == 0 ? g_dir_open(folder, 0, NULL) : NULL;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *member = g_build_filename(folder, name, NULL);
        if (is_same_file(&file, member))
            return true;
    }
    return false;
}

bool load_reads_from(const char *path, const char *output)
{
    struct stat recording;
    if (strcmp(path, "-") == 0)
        return fstat(STDIN_FILENO, &recording) == 0 && S_ISREG(recording.st_mode) &&
               is_same_file(&recording, output);
    g_autofree char *actual = actual_path(path);
    return stat(actual, &recording) == 0 &&
           (is_same_file(&recording, output) || folder_holds(actual, output));
}

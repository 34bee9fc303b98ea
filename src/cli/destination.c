#include "cli/destination.h"

#include "base/atomic_file.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "cli/options/arguments.h"
#include "ledger/layout.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A command has one output. */
static struct atomic_file replacement;

static int find_format(const char *const *formats, const char *name)
{
    for (int i = 0; formats[i]; i++)
        if (strcmp(formats[i], name) == 0)
            return i;
    return -1;
}

/* For g_free(). */
static char *format_of_path(const char *path)
{
    g_autofree char *name = g_ascii_strdown(path ? text_basename(path) : "", -1);
    const char *dot = strrchr(name, '.');
    if (g_str_has_suffix(name, ".pb.gz"))
        return g_strdup("pprof");
    return g_strdup(g_str_has_suffix(name, ".htm") ? "html" : dot ? dot + 1 : "");
}

bool destination_settle_format(struct destination *destination, const char *const *formats,
                               struct error *error)
{
    static const char *const not_text[] = {"csv", "html", "pdf", "png", "pprof", "svg", NULL};
    g_autofree char *promised = format_of_path(destination->path);
    int html = find_format(formats, "html");
    if (destination->format < 0)
        destination->format = find_format(formats, promised);
    if (destination->format < 0 && g_strv_contains(not_text, promised)) {
        g_autofree char *list = g_strjoinv(", ", (char **)formats);
        return error_set(error, "%s: this command writes no %s; --format is one of %s",
                         destination->path, promised, list);
    }
    if (destination->format < 0)
        destination->format = destination->browse ? html : 0;
    return !destination->browse || destination->format == html ||
           error_set(error, "--open is for HTML reports, not %s", formats[destination->format]);
}

void destination_avoid_terminal(struct destination *destination, const char *recording,
                                const char *ending)
{
    if (destination->path || !(destination->browse || isatty(STDOUT_FILENO)))
        return;
    g_autofree char *name = g_path_get_basename(strcmp(recording, "-") == 0 ? "report" : recording);
    destination->path = destination->made_path = g_strconcat(name, ending, NULL);
}

static bool is_ledger(const char *path)
{
    CLEANUP(fd_close)
    int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    uint64_t magic = 0;
    return fd >= 0 && read(fd, &magic, sizeof magic) == sizeof magic && magic == LEDGER_MAGIC;
}

static bool is_open_as(const struct stat *file, int fd)
{
    struct stat open;
    return fstat(fd, &open) == 0 && open.st_dev == file->st_dev && open.st_ino == file->st_ino;
}

/* Whether a new file under the same name would be all that this one is to others. */
static bool is_replaceable(const char *path, const struct stat *file)
{
    struct statx more;
    bool is_mounted =
        statx(AT_FDCWD, path, 0, 0, &more) == 0 && more.stx_attributes & STATX_ATTR_MOUNT_ROOT;
    return S_ISREG(file->st_mode) && file->st_nlink == 1 && !is_mounted &&
           access(path, W_OK) == 0 && (file->st_uid == geteuid() || geteuid() == 0) &&
           !is_open_as(file, STDOUT_FILENO) && !is_open_as(file, STDERR_FILENO) &&
           !g_str_has_prefix(path, "/dev/fd/") && !g_str_has_prefix(path, "/proc/");
}

static FILE *open_file(const char *path)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists ? !is_replaceable(path, &old) : g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        return fopen(path, "we");
    /* A file may be writable in a folder that is not. */
    if (!atomic_file_open(&replacement, path, exists ? 0600 : 0666))
        return errno == EACCES ? fopen(path, "we") : NULL;
    if (exists) {
        (void)!fchown(replacement.fd, old.st_uid, old.st_gid);
        fchmod(replacement.fd, old.st_mode & ACCESSPERMS);
    }
    return fdopen(fcntl(replacement.fd, F_DUPFD_CLOEXEC, 0), "w");
}

FILE *destination_open(const struct destination *destination, struct error *error)
{
    static char buffer[1 << 16];
    /* Truncating it would kill the programs that have it mapped. */
    if (destination->path && is_ledger(destination->path)) {
        error_set(error, "%s: is a recording's ledger; choose another -o", destination->path);
        return NULL;
    }
    FILE *out = destination->path ? open_file(destination->path) : stdout;
    if (out)
        setvbuf(out, buffer, _IOFBF, sizeof buffer);
    else
        error_set(error, "%s: cannot write: %s", destination->path, strerror(errno));
    return out;
}

/* It is not waited for: xdg-open may last as long as the browser does. */
static bool browse(const char *path, struct error *error)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    char *command[] = {"xdg-open", absolute, NULL};
    g_autoptr(GError) failure = NULL;
    return g_spawn_async(NULL, command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL,
                         NULL, NULL, NULL, &failure) ||
           error_set(error, "%s: written, but no browser could be started: %s", path,
                     failure->message);
}

void destination_abandon(FILE *out)
{
    output_finish(out, "", &(struct error){{0}});
    atomic_file_close(&replacement);
}

bool destination_close(const struct destination *destination, FILE *out, struct error *error)
{
    const char *path = destination->path ? destination->path : "standard output";
    bool written = output_finish(out, path, error) &&
                   (!replacement.target || atomic_file_commit(&replacement) ||
                    error_set(error, "%s: cannot write: %s", path, strerror(errno)));
    atomic_file_close(&replacement);
    if (!written)
        return false;
    if (destination->made_path) {
        g_autofree char *name = text_safe(destination->made_path);
        fprintf(stderr, "Wrote %s\n", name);
    }
    return !destination->browse || browse(destination->path, error);
}

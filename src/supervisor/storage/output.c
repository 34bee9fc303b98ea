#include "supervisor/storage/output.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool refuse(const struct output *output, const char *cause, struct error *error)
{
    return error_set(error, "%s: cannot write: %s; choose another place%s", output->name, cause,
                     output->is_default ? " with -o" : "");
}

static bool is_null_device(const struct stat *file)
{
    struct stat null;
    return S_ISCHR(file->st_mode) && stat("/dev/null", &null) == 0 && null.st_rdev == file->st_rdev;
}

static bool resolve_existing(struct output *output, const struct stat *file, struct error *error)
{
    if (is_null_device(file))
        return true;
    if (!S_ISREG(file->st_mode))
        return refuse(output,
                      S_ISDIR(file->st_mode) ? "it is a directory" : "it is not a regular file",
                      error);
    if (faccessat(AT_FDCWD, output->name, W_OK, AT_EACCESS) == 0)
        output->path = realpath(output->name, NULL);
    return output->path || refuse(output, strerror(errno), error);
}

static bool resolve_new(struct output *output, struct error *error)
{
    if (g_file_test(output->name, G_FILE_TEST_IS_SYMLINK))
        return refuse(output, "it is a link to nothing", error);
    g_autofree char *folder = g_path_get_dirname(output->name);
    g_autofree char *base = g_path_get_basename(output->name);
    g_autofree char *real_folder = realpath(folder, NULL);
    if (!real_folder || faccessat(AT_FDCWD, real_folder, W_OK, AT_EACCESS) != 0)
        return refuse(output, strerror(errno), error);
    output->path = g_build_filename(real_folder, base, NULL);
    return true;
}

bool output_init(struct output *output, const char *chosen, const char *default_name,
                 struct error *error)
{
    const char *name = chosen ? chosen : default_name;
    *output = (struct output){.name = g_strdup(name), .is_default = !chosen};
    if (!*name || strcmp(name, "-") == 0)
        return error_set(error, "-o needs a file name: standard output belongs to the program");
    struct stat file;
    if (stat(name, &file) == 0)
        return resolve_existing(output, &file, error);
    return errno == ENOENT ? resolve_new(output, error) : refuse(output, strerror(errno), error);
}

void output_deinit(struct output *output)
{
    g_clear_pointer(&output->name, g_free);
    g_clear_pointer(&output->path, g_free);
}

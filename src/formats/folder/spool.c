#include "formats/folder/spool.h"

#include "base/cleanup.h"
#include "formats/folder/files.h"
#include "ledger/layout.h"

#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SPOOL_PREFIX "/heapledger-"

/* The first is on disk and outlives a restart. No variable chooses, so that every shell agrees. */
static const char *const parents[] = {"/var/tmp", "/tmp", "/dev/shm"};

static char *spool_path(size_t index)
{
    return g_strdup_printf("%s" SPOOL_PREFIX "%u", parents[index], geteuid());
}

/* Another user may have made it first. */
static bool is_private(const char *spool)
{
    struct stat status;
    return lstat(spool, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IRWXG | S_IRWXO));
}

static bool is_within(const char *path, const char *folder)
{
    return g_str_has_prefix(path, folder) && path[strlen(folder)] == '/';
}

static char *make_place_in(const char *spool, const char *path)
{
    enum { ATTEMPTS = 8 }; /* Another run may be tidying. */
    mkdir(spool, 0700);
    if (!is_private(spool))
        return NULL;
    g_autofree char *place = g_build_filename(spool, path, NULL);
    g_autofree char *parent = g_path_get_dirname(place);
    for (int i = 0; i < ATTEMPTS; i++)
        if (g_mkdir_with_parents(parent, 0700) == 0 && access(parent, W_OK) == 0)
            return g_steal_pointer(&place);
    return NULL;
}

char *spool_make_place(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    for (size_t i = 0; i < G_N_ELEMENTS(parents); i++) {
        g_autofree char *spool = spool_path(i);
        char *place = is_within(spool, folder) ? NULL : make_place_in(spool, path);
        if (place)
            return place;
    }
    return NULL;
}

/* What follows the spool in `path`, or NULL. It may be another user's, as under sudo. */
static const char *mirrored_part(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(parents); i++) {
        if (!is_within(path, parents[i]) ||
            !g_str_has_prefix(path + strlen(parents[i]), SPOOL_PREFIX))
            continue;
        const char *user = path + strlen(parents[i]) + strlen(SPOOL_PREFIX);
        const char *rest = user + strspn(user, G_CSET_DIGITS);
        return rest > user && *rest == '/' ? rest : NULL;
    }
    return NULL;
}

void spool_tidy(const char *place)
{
    g_autofree char *path = g_strdup(place);
    const char *mirrored = mirrored_part(path);
    for (char *slash; mirrored && (slash = strrchr(path, '/')) > mirrored;) {
        *slash = '\0';
        if (rmdir(path) != 0)
            return;
    }
}

/* The directory itself may have been deleted. */
static char *mirror_of(size_t index, const char *directory)
{
    g_autofree char *spool = spool_path(index);
    if (!is_private(spool))
        return NULL;
    g_autofree char *real = realpath(directory, NULL);
    g_autofree char *absolute = g_canonicalize_filename(real ? real : directory, NULL);
    return g_build_filename(spool, absolute, NULL);
}

static bool is_recording(const char *folder)
{
    g_autofree char *ledger = g_build_filename(folder, LEDGER_FILE_NAME, NULL);
    struct stat status;
    return lstat(ledger, &status) == 0;
}

char *spool_find_folder(const char *path)
{
    g_autofree char *beside = g_strconcat(path, LEDGER_FOLDER_SUFFIX, NULL);
    if (g_file_test(beside, G_FILE_TEST_IS_DIR))
        return g_steal_pointer(&beside);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return g_strdup(path);
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    g_autofree char *directory = g_path_get_dirname(whole);
    g_autofree char *name = g_path_get_basename(whole);
    const char *suffix = g_str_has_suffix(name, LEDGER_FOLDER_SUFFIX) ? "" : LEDGER_FOLDER_SUFFIX;
    for (size_t i = 0; i < G_N_ELEMENTS(parents); i++) {
        g_autofree char *mirror = mirror_of(i, directory);
        g_autofree char *folder = mirror ? g_strconcat(mirror, "/", name, suffix, NULL) : NULL;
        if (folder && is_recording(folder))
            return g_steal_pointer(&folder);
    }
    return NULL;
}

char *spool_sealed_path(const char *folder)
{
    const char *mirrored = mirrored_part(folder), *path = mirrored ? mirrored : folder;
    return g_str_has_suffix(path, LEDGER_FOLDER_SUFFIX)
               ? g_strndup(path, strlen(path) - strlen(LEDGER_FOLDER_SUFFIX))
               : NULL;
}

static bool is_abandoned(const char *folder)
{
    if (!g_str_has_suffix(folder, LEDGER_FOLDER_SUFFIX) || !is_recording(folder))
        return false;
    CLEANUP(fd_close) int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && !folder_is_supervised(fd) && is_recording(folder);
}

char **spool_list_abandoned(const char *directory)
{
    GPtrArray *folders = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(parents); i++) {
        g_autofree char *mirror = mirror_of(i, directory);
        g_autoptr(GDir) listing = mirror ? g_dir_open(mirror, 0, NULL) : NULL;
        for (const char *name; listing && (name = g_dir_read_name(listing));) {
            g_autofree char *folder = g_build_filename(mirror, name, NULL);
            if (is_abandoned(folder))
                g_ptr_array_add(folders, g_steal_pointer(&folder));
        }
    }
    g_ptr_array_add(folders, NULL);
    return (char **)g_ptr_array_free(folders, FALSE);
}

#include "process/launch/hook.h"

#include "base/cleanup.h"
#include "process/launch/program.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SIGNATURE "\n# A heapledger hook. `heapledger hook uninstall` puts the program back.\n"
#define OUTPUT "HEAPLEDGER_OUTPUT"
#define BASH "/bin/bash"

static char *original_of(const char *path)
{
    return g_strconcat(path, "_", NULL);
}

static bool is_wrapper(const char *path)
{
    char start[128] = "";
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    return fd >= 0 && read(fd, start, sizeof start - 1) > 0 && strstr(start, SIGNATURE);
}

static enum hook_status refuse(enum hook_status status, const char *path, const char *cause,
                               struct error *error)
{
    error_set(error, "%s: %s", path, cause);
    return status;
}

static enum hook_status check_program(const char *path, struct error *error)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return refuse(HOOK_NO_PROGRAM, path, strerror(errno), error);
    if (!S_ISREG(file.st_mode) || !(file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
        return refuse(HOOK_NO_PROGRAM, path, "is not a program", error);
    if (file.st_mode & (S_ISUID | S_ISGID))
        return refuse(HOOK_FAILED, path, "is setuid or setgid, which a wrapper cannot be", error);
    g_autofree char *file_name = g_strconcat(strchr(path, '/') ? "" : "./", path, NULL);
    CLEANUP(program_deinit) struct program program = {0};
    if (program_init(&program, file_name, error) != PROGRAM_FINE)
        return HOOK_FAILED;
    if (program.static_file)
        return refuse(HOOK_FAILED, program.static_file,
                      "is statically linked, so only heapledger run can record it", error);
    g_autofree char *target = realpath(path, NULL);
    g_autofree char *shell = realpath(BASH, NULL);
    if (g_strcmp0(target, shell) == 0)
        return refuse(HOOK_FAILED, path, "is the shell that hooks run in; hook a copy", error);
    return HOOK_DONE;
}

enum hook_status hook_check(const char *path, bool installing, struct error *error)
{
    g_autofree char *original = original_of(path);
    struct stat file, kept;
    if (lstat(path, &file) != 0)
        return refuse(HOOK_NO_PROGRAM, path, strerror(errno), error);
    bool is_kept = lstat(original, &kept) == 0;
    if (installing && is_wrapper(path))
        return refuse(HOOK_WRONG_STATE, path, "is hooked already", error);
    /* An install that was interrupted leaves two names for the one file. */
    if (installing && is_kept && (kept.st_ino != file.st_ino || kept.st_dev != file.st_dev))
        return refuse(HOOK_WRONG_STATE, original, "exists already, and would be lost", error);
    if (installing)
        return check_program(path, error);
    if (!is_kept)
        return refuse(HOOK_WRONG_STATE, original, "is missing, so there is no hook to undo", error);
    if (!is_wrapper(path))
        return refuse(HOOK_WRONG_STATE, path,
                      "is not a hook, and would be lost; was it upgraded since?", error);
    return HOOK_DONE;
}

/* mktemp may be hooked too, and with the variable set its wrapper does not call it again. */
static void add_settings(GString *script, const struct hook *hook, const char *path)
{
    g_autofree char *library = g_shell_quote(hook->library);
    g_autofree char *folder = g_shell_quote(hook->folder);
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *name = g_shell_quote(base);
    if (hook->logs)
        g_string_append_printf(script,
                               "if [ -r %s ]; then\n"
                               "    export MTRACE_LOG_DIR=%s/ MTRACE_ALLOC_MINWMARK=400\n",
                               library, folder);
    else
        g_string_append_printf(script,
                               "if [ -r %s ] && [ -z \"$" OUTPUT "\" ] &&\n"
                               "    heapledger_folder=$(" OUTPUT "=- \\\n"
                               "        command -p mktemp -d %s/%s.$$.XXXXXX.heap.d); then\n"
                               "    export " OUTPUT "=\"${heapledger_folder%%.d}\"\n",
                               library, folder, name);
    g_string_append_printf(script, "    export LD_PRELOAD=%s\"${LD_PRELOAD:+:$LD_PRELOAD}\"\nfi\n",
                           library);
}

/* Only bash can keep the program's name. With -p it reads no start-up file. */
static char *wrapper_text(const struct hook *hook, const char *path)
{
    bool has_bash = access(BASH, X_OK) == 0;
    GString *script = g_string_new(has_bash ? "#!" BASH " -p" SIGNATURE : "#!/bin/sh" SIGNATURE);
    add_settings(script, hook, path);
    g_autofree char *original = original_of(path);
    g_autofree char *program = g_shell_quote(original);
    g_string_append_printf(script, "exec %s%s \"$@\"\n", has_bash ? "-a \"$0\" " : "", program);
    return g_string_free(script, FALSE);
}

static bool write_wrapper(int fd, const char *text, const char *path)
{
    struct stat name, file;
    if (lstat(path, &name) != 0 || stat(path, &file) != 0)
        return false;
    /* Whoever may run a script must be able to read it. */
    mode_t mode = file.st_mode & ACCESSPERMS;
    mode |= (mode & (S_IXUSR | S_IXGRP | S_IXOTH)) << 2;
    return dprintf(fd, "%s", text) > 0 && fchown(fd, name.st_uid, name.st_gid) == 0 &&
           fchmod(fd, mode) == 0 && fsync(fd) == 0;
}

static char *absolute_name(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *real_folder = realpath(folder, NULL);
    return g_build_filename(real_folder ? real_folder : folder, base, NULL);
}

bool hook_install(const struct hook *hook, const char *path, struct error *error)
{
    g_autofree char *absolute = absolute_name(path);
    g_autofree char *text = wrapper_text(hook, absolute);
    g_autofree char *original = original_of(path);
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    int fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_set(error, "%s: cannot write beside it: %s", path, strerror(errno));
    bool written = write_wrapper(fd, text, path);
    /* A file that is open for writing cannot be run. */
    written &= close(fd) == 0;
    bool kept = written && (link(path, original) == 0 || errno == EEXIST);
    if (kept && rename(draft, path) == 0)
        return true;
    error_set(error, "%s: cannot install the hook: %s", path, strerror(errno));
    unlink(draft);
    return false;
}

bool hook_uninstall(const char *path, struct error *error)
{
    g_autofree char *original = original_of(path);
    return rename(original, path) == 0 ||
           error_set(error, "%s: cannot put it back: %s", original, strerror(errno));
}

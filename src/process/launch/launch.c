#include "process/launch/launch.h"

#include "base/cleanup.h"
#include "process/launch/witness.h"
#include "process/procfs/proc_file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

void launch_silence(int fd)
{
    CLEANUP(fd_close) int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(null, fd);
}

/* A file opened later must not become standard error. The program still finds the gaps. */
static void fill_standard_streams(void)
{
    int fd = 0;
    while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO) {
    }
    fd_close(&fd);
}

/* Like a shell, takes a text file without "#!" for a script, but not a binary one. */
static int execute(const char *path, char **argv)
{
    execv(path, argv);
    if (errno != ENOEXEC)
        return errno;
    char start[80];
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, start, sizeof start);
    if (size < 0 || memchr(start, '\0', size))
        return ENOEXEC;
    execvp(path, argv);
    return errno;
}

/* Each setting ends in NUL, and an empty one ends the list. Without that, the parent gave up. */
G_GNUC_NORETURN static void run_child(int channel, const char *path, char **argv,
                                      const sigset_t *mask)
{
    GString *settings = g_string_new(NULL);
    char block[4096];
    for (ssize_t size; (size = read(channel, block, sizeof block)) > 0;)
        g_string_append_len(settings, block, size);
    if (settings->len < 2 || memcmp(settings->str + settings->len - 2, "\0", 2) != 0)
        _exit(EXIT_FAILURE);
    for (char *setting = settings->str; *setting; setting += strlen(setting) + 1)
        putenv(setting);
    sigprocmask(SIG_SETMASK, mask, NULL);
    int cause = execute(path, argv);
    send(channel, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(EXIT_FAILURE);
}

bool launch_hold(struct launch *launch, const char *path, char **argv, const sigset_t *blocked,
                 struct error *error)
{
    fill_standard_streams();
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(error, "%s: cannot start: %s", path, strerror(errno));
    sigset_t original;
    sigprocmask(SIG_BLOCK, blocked, &original);
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        run_child(ends[1], path, argv, &original);
    }
    close(ends[1]);
    if (pid < 0) {
        error_set(error, "%s: cannot start: %s", path, strerror(errno));
        close(ends[0]);
        return false;
    }
    /* If it is ignored, children vanish along with their status. */
    signal(SIGCHLD, SIG_DFL);
    witness_start();
    *launch = (struct launch){pid, ends[0]};
    return true;
}

/* Whatever came through exec lacks FD_CLOEXEC, and whatever was opened here has it. */
static void close_inherited(void)
{
    launch_silence(STDIN_FILENO);
    launch_silence(STDOUT_FILENO);
    g_autoptr(GArray) fds = proc_descriptors(PROC_SELF);
    for (guint i = 0; i < fds->len; i++) {
        int fd = g_array_index(fds, int, i);
        if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            close(fd);
    }
}

int launch_release(struct launch *launch, char **settings)
{
    g_autoptr(GString) message = g_string_new(NULL);
    for (char **setting = settings; *setting; setting++)
        g_string_append_len(message, *setting, (gssize)strlen(*setting) + 1);
    /* If this fails the child is dead, which the caller finds out when it waits. */
    send(launch->channel, message->str, message->len + 1, MSG_NOSIGNAL);
    shutdown(launch->channel, SHUT_WR);
    close_inherited();
    int cause = 0;
    if (TEMP_FAILURE_RETRY(read(launch->channel, &cause, sizeof cause)) == sizeof cause)
        launch_cancel(launch);
    else
        close(launch->channel);
    return cause;
}

void launch_cancel(struct launch *launch)
{
    close(launch->channel);
    waitpid(launch->pid, NULL, 0);
}

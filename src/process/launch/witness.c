#include "process/launch/witness.h"

#include "base/signals.h"
#include "process/procfs/proc_file.h"

#include <glib.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define WITNESS_NAME "signal-witness"

enum { LOOK_MS = 10, MOST_LOOKS = 500 };

struct sending {
    int number;
    pid_t sender;
};

static pid_t witness;
static int channel = -1;
static char *arguments_start, *arguments_end;

/* Before anything has reordered the list. */
__attribute__((constructor)) static void find_arguments(int argc, char **argv)
{
    if (argc < 1)
        return;
    arguments_start = argv[0];
    arguments_end = strchr(argv[argc - 1], '\0');
}

/* What pkill or pidof finds by heapledger's name, command line or file must not include the
 * witness, or their signal would pass for the group's. */
static void take_own_name(void)
{
    prctl(PR_SET_NAME, WITNESS_NAME, 0, 0, 0);
    size_t size = (size_t)(arguments_end - arguments_start);
    memset(arguments_start, 0, size);
    g_strlcpy(arguments_start, WITNESS_NAME, size + 1);
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
}

static void close_all_but(int kept)
{
    g_autoptr(GArray) fds = proc_descriptors(PROC_SELF);
    for (guint i = 0; i < fds->len; i++)
        if (g_array_index(fds, int, i) != kept)
            close(g_array_index(fds, int, i));
}

/* Real-time signals queue up, so those of other senders are kept for later questions. */
static bool take(GArray *kept, struct sending asked)
{
    for (guint i = 0; i < kept->len; i++)
        if (memcmp(&g_array_index(kept, struct sending, i), &asked, sizeof asked) == 0)
            return g_array_remove_index_fast(kept, i) != NULL;
    for (siginfo_t info; signals_take(SIGNALS(asked.number), &info, 0) > 0;) {
        struct sending other = {asked.number, info.si_pid};
        if (other.sender == asked.sender)
            return true;
        if (other.number >= SIGRTMIN)
            g_array_append_val(kept, other);
    }
    return false;
}

G_GNUC_NORETURN static void serve(int fd)
{
    take_own_name();
    close_all_but(fd);
    GArray *kept = g_array_new(FALSE, FALSE, sizeof(struct sending));
    for (struct sending asked; TEMP_FAILURE_RETRY(read(fd, &asked, sizeof asked)) == sizeof asked;)
        send(fd, &(bool){take(kept, asked)}, sizeof(bool), MSG_NOSIGNAL);
    _exit(0);
}

/* Otherwise it would be left to an init that may not wait for orphans. */
static void reap(void)
{
    witness_stop();
    TEMP_FAILURE_RETRY(waitpid(witness, NULL, __WALL));
}

void witness_start(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    /* A fork whose end sends no SIGCHLD, which is what hides it from waitpid(). */
    pid_t pid = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (pid == 0) {
        close(ends[0]);
        serve(ends[1]);
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return;
    }
    witness = pid;
    channel = ends[0];
    atexit(reap);
}

void witness_stop(void)
{
    if (channel < 0)
        return;
    kill(witness, SIGKILL);
    close(channel);
    channel = -1;
}

pid_t witness_pid(void)
{
    return witness;
}

/* After a SIGSTOP to the group, this process may have been continued alone. */
static void continue_if_stopped(void)
{
    siginfo_t stop = {0};
    if (waitid(P_PID, (id_t)witness, &stop, WSTOPPED | WNOHANG | __WALL) == 0 && stop.si_pid)
        kill(witness, SIGCONT);
}

bool witness_saw(const siginfo_t *signal)
{
    struct sending asked = {signal->si_signo, signal->si_pid};
    if (channel < 0 || send(channel, &asked, sizeof asked, MSG_NOSIGNAL) < 0)
        return false;
    for (int i = 0; i < MOST_LOOKS; i++) {
        bool saw = false;
        if (poll(&(struct pollfd){channel, POLLIN, 0}, 1, LOOK_MS) > 0)
            return read(channel, &saw, sizeof saw) > 0 && saw;
        continue_if_stopped();
    }
    witness_stop();
    return false;
}

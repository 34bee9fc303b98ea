/* failing_calls LOG FIRST LAST NUMBER ERRNO PROGRAM...
 *
 * Runs a program and logs the number of each system call that the recorder's own code makes, in
 * any process. The calls from the FIRST to the LAST fail, if they have that NUMBER or it is -1.
 * The program gets TARGET_PRELOAD as its LD_PRELOAD.
 */
#include "recorder/scenario.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static _Atomic int listener = -1;

struct code {
    unsigned thread;
    uint64_t start, end;
};

static struct code find_recorder(unsigned thread)
{
    char line[4200];
    sprintf(line, "/proc/%u/maps", thread);
    FILE *maps = fopen(line, "re");
    struct code code = {0};
    while (maps && !code.thread && fgets(line, sizeof line, maps))
        if (strstr(line, " r-xp ") && strstr(line, "/libheapledger.so") &&
            sscanf(line, "%lx-%lx", &code.start, &code.end) == 2)
            code.thread = thread;
    if (maps)
        fclose(maps);
    return code;
}

static bool is_from_recorder(const struct seccomp_notif *call)
{
    static struct code code;
    if (code.thread != call->pid)
        code = find_recorder(call->pid);
    if (call->data.nr == SYS_execve)
        code.thread = 0;
    return call->data.instruction_pointer - code.start < code.end - code.start;
}

static void *answer_calls(void *unused)
{
    int log = open(words[0], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    long first = atol(words[1]), last = atol(words[2]), number = atol(words[3]);
    while (listener < 0)
        sched_yield();
    for (long index = 0;;) {
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
            continue;
        struct seccomp_notif_resp answer = {call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
        if (is_from_recorder(&call)) {
            dprintf(log, "%d\n", call.data.nr);
            if (first <= index && index <= last && (number < 0 || number == call.data.nr))
                answer = (struct seccomp_notif_resp){call.id, .error = -atoi(words[4])};
            index++;
        }
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    }
    return unused;
}

int main(int argc, char **argv)
{
    REQUIRE(argc > 6);
    words = argv + 1;
    setenv("LD_PRELOAD", getenv("TARGET_PRELOAD"), 1);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    /* The filter binds only this thread and what it starts. */
    start_thread(answer_calls, NULL);
    struct sock_filter ask = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &(struct sock_fprog){1, &ask});
    if (listener < 0)
        return 77;
    pid_t child;
    REQUIRE(posix_spawn(&child, words[5], NULL, NULL, words + 5, environ) == 0);
    await_success(child);
    /* With nobody to answer, an orphan's every call would fail, even exit. */
    while (wait(NULL) > 0) {
    }
    return 0;
}

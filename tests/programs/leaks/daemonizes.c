/* Leaks on each side of a call of daemon(), which may fail. */
#include "scenario.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static void succeeds(void)
{
    void *block = use(malloc(600));
    use(malloc(7));
    if (daemon(1, 1) == 0)
        use(malloc(80));
    free(block);
}

/* Root is beyond RLIMIT_NPROC, so a filter makes fork fail. */
static void fails(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EAGAIN),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
    if (daemon(1, 1) == -1 && errno == EAGAIN)
        use(malloc(2222));
}

static void fails_and_is_killed(void)
{
    fails();
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const struct scenario all[] = {
        {"succeeds", succeeds}, {"fails", fails}, {"fails_and_is_killed", fails_and_is_killed}};
    return run_scenario(all, sizeof all / sizeof *all, argv[argc - 1]);
}

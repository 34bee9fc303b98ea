/* Does what each line of its input says, and answers with its pid. Most orders add a seccomp
 * filter. With arguments, it obeys the first and then runs the rest as a command. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef ALLOWED
#define ALLOWED
#endif

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

static void *volatile kept;
static pthread_barrier_t installed;

static void install(struct sock_filter *code, size_t length)
{
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){length, code}) != 0)
        abort();
}

static void answer_call(int number, unsigned action)
{
    install((struct sock_filter[]){LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 1),
                                   RETURN(action), RETURN(SECCOMP_RET_ALLOW)},
            4);
}

static void kill_for_bits(int number, unsigned third_argument)
{
    install((struct sock_filter[]){LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 4),
                                   LOAD(args[2]), BPF_STMT(BPF_ALU | BPF_AND, third_argument),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ, third_argument, 0, 1),
                                   RETURN(SECCOMP_RET_KILL_PROCESS), RETURN(SECCOMP_RET_ALLOW)},
            7);
}

static void allow_only_listed(void)
{
    static const int allowed[] = {SYS_read, SYS_write, SYS_exit_group, ALLOWED};
    struct sock_filter code[200] = {LOAD(nr)}, *next = code + 1;
    for (size_t i = 0; i < sizeof allowed / sizeof *allowed; i++) {
        *next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, allowed[i], 0, 1);
        *next++ = (struct sock_filter)RETURN(SECCOMP_RET_ALLOW);
    }
    *next++ = (struct sock_filter)RETURN(SECCOMP_RET_KILL_PROCESS);
    install(code, next - code);
}

static void *confine_thread(void *unused)
{
    answer_call(SYS_mremap, SECCOMP_RET_KILL_PROCESS);
    pthread_barrier_wait(&installed);
    pause();
    return unused;
}

static void obey(const char *order)
{
    if (strcmp(order, "allocate") == 0)
        kept = malloc(1234);
    else if (strcmp(order, "kill-open") == 0)
        answer_call(SYS_openat, SECCOMP_RET_KILL_PROCESS);
    else if (strcmp(order, "trap-prctl") == 0)
        answer_call(SYS_prctl, SECCOMP_RET_TRAP);
    else if (strcmp(order, "fail-prctl") == 0)
        answer_call(SYS_prctl, SECCOMP_RET_ERRNO | EPERM);
    else if (strcmp(order, "kill-munlock") == 0)
        answer_call(SYS_munlock, SECCOMP_RET_KILL_PROCESS);
    else if (strcmp(order, "kill-tgkill") == 0)
        answer_call(SYS_tgkill, SECCOMP_RET_KILL_PROCESS);
    else if (strcmp(order, "kill-reboot") == 0)
        answer_call(SYS_reboot, SECCOMP_RET_KILL_PROCESS);
    else if (strcmp(order, "kill-code") == 0)
        kill_for_bits(SYS_mmap, PROT_EXEC);
    else if (strcmp(order, "kill-writable-code") == 0)
        kill_for_bits(SYS_mmap, PROT_EXEC | PROT_WRITE);
    else if (strcmp(order, "kill-some-reads") == 0)
        kill_for_bits(SYS_read, 0x340); /* The size of dlopen's first. */
    else if (strcmp(order, "allow-listed") == 0)
        allow_only_listed();
    else if (strcmp(order, "confine-thread") == 0) {
        pthread_barrier_init(&installed, NULL, 2);
        pthread_create(&(pthread_t){0}, NULL, confine_thread, NULL);
        pthread_barrier_wait(&installed);
    } else
        abort();
}

int main(int argc, char **argv)
{
    if (argc > 2) {
        obey(argv[1]);
        return execvp(argv[2], argv + 2);
    }
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    static char input[4096], output[4096], order[32];
    setvbuf(stdin, input, _IOLBF, sizeof input);
    setvbuf(stdout, output, _IOLBF, sizeof output);
    kept = malloc(1);
    int pid = getpid();
    for (printf("%d\n", pid); fgets(order, sizeof order, stdin); printf("%d\n", pid))
        obey(strtok(order, "\n"));
    _exit(0);
}

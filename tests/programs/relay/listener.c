/* Prints its pid and whether it has a child, and then the number of each signal that it gets. With
 * an argument it first leaves its process group. */
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    (void)argv;
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGCONT);
    sigprocmask(SIG_BLOCK, &all, NULL);
    if (argc > 1)
        setpgid(0, 0);
    setlinebuf(stdout);
    printf("%d %d\n", getpid(), waitpid(-1, NULL, WNOHANG | __WALL) != -1);
    for (int number = 0; number != SIGPWR;)
        if ((number = sigwaitinfo(&all, NULL)) > 0)
            printf("%d\n", number);
    return 0;
}

/* Holds 1,000 bytes, prints its pid, and obeys one letter at a time from standard input. It also
 * prints the number of each signal that it catches. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *volatile kept;

__attribute__((noinline)) static void hold(size_t size)
{
    kept = malloc(size);
}

static void announce(int number)
{
    char line[] = {(char)('0' + number / 10), (char)('0' + number % 10), '\n'};
    if (write(STDOUT_FILENO, line, sizeof line) < 0)
        _exit(1);
}

static void obey(char order)
{
    if (order == 'a')
        hold(500);
    if (order == 'z')
        raise(SIGTSTP);
    if (order == 'g')
        kill(0, SIGUSR1);
    if (order == 'd' && fork() != 0)
        exit(0);
    if (order == 'q')
        exit(0);
}

int main(void)
{
    signal(SIGINT, announce);
    signal(SIGUSR1, announce);
    signal(SIGUSR2, announce);
    hold(1000);
    char order = 0;
    do {
        if (order == '\n')
            continue;
        obey(order);
        dprintf(STDOUT_FILENO, "%d\n", getpid());
    } while (read(STDIN_FILENO, &order, 1) == 1);
    return 0;
}

/* stopped HOW: loses 700 bytes, says what it sees of SIGHUP, and waits to be stopped. */
#include "leaks/scenario.h"

#include <signal.h>
#include <stdio.h>

static void clean_up_and_die(int number)
{
    if (write(STDOUT_FILENO, "cleaned up\n", 11) > 0)
        raise(number);
}

static APART void lose(void)
{
    use(malloc(700));
}

static void wait_forever(void)
{
    static struct sigaction now;
    sigaction(SIGHUP, NULL, &now);
    const char *seen = now.sa_handler == SIG_DFL ? "default\n" : "handled\n";
    /* glibc fills most of the mask with whatever its stack held, and stdio's deep frames would
     * bring more of that back to life. The signal may come as soon as this is written. */
    memset(use(&now), 0, sizeof now);
    if (write(STDOUT_FILENO, seen, strlen(seen)) < 0)
        abort();
    for (;;)
        pause();
}

static void alone(void)
{
    lose();
    wait_forever();
}

static void with_worker(void)
{
    use((void *)(long)fork());
    alone();
}

static void one_shot(void)
{
    sigaction(SIGTERM,
              &(struct sigaction){.sa_handler = clean_up_and_die, .sa_flags = SA_RESETHAND}, NULL);
    alone();
}

static void restored(void)
{
    if (signal(SIGTERM, SIG_IGN) == SIG_DFL && signal(SIGTERM, SIG_DFL) == SIG_IGN)
        alone();
}

static void ignoring(void)
{
    signal(SIGINT, SIG_IGN);
    alone();
}

int main(int argc, char **argv)
{
    static const struct scenario all[] = {{"alone", alone},
                                          {"with_worker", with_worker},
                                          {"one_shot", one_shot},
                                          {"restored", restored},
                                          {"ignoring", ignoring}};
    return run_scenario(all, sizeof all / sizeof *all, argv[argc - 1]);
}

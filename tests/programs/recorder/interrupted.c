/* A timer's handler acts whenever it has interrupted the recorder's own code, and only then:
 * inside glibc's allocator it could not. Prints the main loop's and the handler's counts. */
#include "recorder/scenario.h"

#include <link.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/time.h>

static uintptr_t recorder_start, recorder_size;
static void (*action)(void);
static volatile sig_atomic_t actions, is_child;

static int find_recorder(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; strstr(module->dlpi_name, "libheapledger") && i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_LOAD && module->dlpi_phdr[i].p_flags & PF_X) {
            recorder_start = module->dlpi_addr + module->dlpi_phdr[i].p_vaddr;
            recorder_size = module->dlpi_phdr[i].p_memsz;
        }
    return 0;
}

static void on_alarm(int signal, siginfo_t *details, void *context)
{
    (void)signal, (void)details;
#ifdef __x86_64__
    uintptr_t pc = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
#else
    uintptr_t pc = ((ucontext_t *)context)->uc_mcontext.pc;
#endif
    if (pc - recorder_start < recorder_size) {
        action();
        actions++;
    }
    /* Armed anew each time, so that a slow action cannot starve the loop. */
    if (!is_child)
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50}, NULL);
}

static FRAME void loop_step(unsigned path)
{
    free(allocate_along(path, 100));
}

static FRAME void child_step(void)
{
    REQUIRE(malloc(5) != NULL);
}

/* words[0] is the number of different stacks: new ones keep the recorder in its lock. */
static void loop_under(void (*chosen)(void), int wanted_actions)
{
    dl_iterate_phdr(find_recorder, NULL);
    REQUIRE(recorder_size > 0);
    action = chosen;
    struct sigaction handler = {.sa_sigaction = on_alarm, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGALRM, &handler, NULL);
    unsigned paths = atoi(words[0]), steps = 0;
    for (; actions < wanted_actions && !is_child; steps++) {
        if (steps == 3)
            raise(SIGALRM);
        loop_step(steps % paths);
    }
    signal(SIGALRM, SIG_IGN);
    for (int i = 0; is_child && i < 10; i++)
        child_step();
    if (is_child)
        _exit(0);
    printf("%u %d\n", steps, actions);
}

static FRAME void allocate_in_handler(void)
{
    free(malloc(100));
}

static FRAME void map_in_handler(void)
{
    munmap(shared_memory(1), 1);
}

static void fork_and_wait(void)
{
    in_child(fork, allocate_in_handler);
}

/* The child goes back into the call that the signal interrupted. */
static void fork_and_return(void)
{
    pid_t child = fork();
    if (child != 0)
        await_success(child);
    else if (actions % 2)
        allocate_in_handler();
    is_child = child == 0;
}

SCENARIO(allocating)
{
    loop_under(allocate_in_handler, 500);
}

SCENARIO(mapping)
{
    loop_under(map_in_handler, 500);
}

SCENARIO(forking)
{
    loop_under(fork_and_wait, 100);
}

SCENARIO(forking_and_returning)
{
    loop_under(fork_and_return, 100);
}

int main(int count, char **arguments)
{
    return count < 2 || play_first(arguments);
}

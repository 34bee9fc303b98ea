/* stepped EVENT STEP: something happens when a malloc has run STEP of the recorder's instructions.
 * Exits with 3 if it has fewer. For x86-64, whose trap flag a program may set. */
#include "scenario.h"

#include <link.h>
#include <semaphore.h>
#include <signal.h>
#include <ucontext.h>

enum { TRAP_FLAG = 0x100, LARGE = 100 << 20, SMALL = 1 << 20, CALLS = 4 };

static uintptr_t code_start, code_end;
static volatile int steps_left;
static volatile bool happened, is_child;
static void (*event)(void);
static sem_t asked, answered;

static int find_recorder(struct dl_phdr_info *module, size_t size, void *hook)
{
    (void)size;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        code_start = module->dlpi_addr + segment->p_vaddr;
        code_end = code_start + segment->p_memsz;
        if (code_start <= (uintptr_t)hook && (uintptr_t)hook < code_end)
            return 1;
    }
    return 0;
}

static void on_step(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    uintptr_t pc = registers[REG_RIP];
    if (pc < code_start || pc >= code_end || steps_left-- > 0)
        return;
    registers[REG_EFL] &= ~TRAP_FLAG;
    happened = true;
    event();
}

/* This thread only sleeps, as if it had been preempted. */
static void let_other_run(void)
{
    sem_post(&asked);
    sem_wait(&answered);
}

static void *hold_and_free(void *holds_at_once)
{
    void *block = holds_at_once ? used(malloc(LARGE)) : NULL;
    sem_post(&answered);
    sem_wait(&asked);
    free(block ? block : used(malloc(LARGE)));
    sem_post(&answered);
    pause();
    return NULL;
}

static void fork_and_return(void)
{
    pid_t child = fork();
    is_child = child == 0;
    if (child)
        await_success(child);
}

static FRAME void allocate(uint64_t flag)
{
    __asm__ volatile("pushf; or %0, (%%rsp); popf" : : "r"(flag) : "memory");
    used(malloc(SMALL));
    __asm__ volatile("pushf; andq %0, (%%rsp); popf" : : "i"(~TRAP_FLAG) : "memory");
}

int main(int count, char **arguments)
{
    REQUIRE(count == 3 && dl_iterate_phdr(find_recorder, (void *)malloc));
    steps_left = (int)strtol(arguments[2], NULL, 10);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    event = strcmp(arguments[1], "fork") == 0 ? fork_and_return : let_other_run;
    if (event == let_other_run) {
        start_sized_thread(hold_and_free, strcmp(arguments[1], "free") == 0 ? arguments : NULL,
                           ROOMY_STACK);
        sem_wait(&answered);
    }
    for (size_t i = 1; i <= opaque(CALLS); i++)
        allocate(i / CALLS * TRAP_FLAG);
    if (!is_child)
        keep(1);
    _exit(happened ? 0 : 3);
}

/* Stacks that are hard to unwind, all with sound call frame information. A scenario allocates
 * ROUNDS times from one place, so that the unwinder's caches come into play. */
#include "recorder/scenario.h"

#include <alloca.h>
#include <limits.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

/* Hidden from the optimiser, which would unroll the loops into ten places. */
#define ROUNDS opaque(10)

static FRAME void descend(int depth, size_t size)
{
    if (depth > 1)
        descend(depth - 1, size);
    else
        keep(size);
    used(NULL);
}

SCENARIO(deep)
{
    for (size_t round = 0; round < ROUNDS; round++)
        descend(12000, 1);
}

SCENARIO(too_deep)
{
    for (size_t round = 0; round < ROUNDS; round++)
        descend(20000, 2);
    for (size_t round = 0; round < ROUNDS; round++)
        descend(3, 3);
}

static FRAME void with_alloca(size_t room, void (*next)(size_t))
{
    used(alloca(room));
    next(room);
}

static FRAME void with_array(size_t room)
{
    char array[room];
    used(array);
    keep(10);
}

static FRAME void realigned(size_t room)
{
    _Alignas(256) char aligned[256];
    used(aligned);
    with_array(room);
}

static FRAME void realigned_with_array(size_t room)
{
    _Alignas(128) char aligned[128];
    char array[room];
    used(aligned);
    used(array);
    realigned(room);
}

SCENARIO(odd_frames)
{
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t room = 16; room <= 1600; room += 16)
            with_alloca(room, realigned_with_array);
}

#define TWIN(name)                                                                                 \
    static FRAME void name(size_t size)                                                            \
    {                                                                                              \
        descend(40, size);                                                                         \
    }
TWIN(left)
TWIN(right)

SCENARIO(twins)
{
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < opaque(6); i++)
            (i % 3 ? left : right)(i % 3 ? 100 : 7);
}

static FRAME void inner_room(size_t room)
{
    used(alloca(1024 - room));
    keep(5);
}

static FRAME void outer_room(size_t room)
{
    used(alloca(room));
    inner_room(room);
}

static FRAME void detour(size_t room)
{
    outer_room(room);
}

/* The rooms add up, so the leaf's sp recurs while the frames between move over stale copies. */
SCENARIO(sliding_frames)
{
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t room = 512; room > 0; room -= 16) {
            outer_room(room);
            detour(room);
        }
}

static void handle(int number, void (*handler)(int), int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    REQUIRE(sigaction(number, &action, NULL) == 0);
}

static FRAME void inner_handler(int number)
{
    keep(number ? 20 : 0);
}

static FRAME void outer_handler(int number)
{
    keep(number ? 300 : 0);
    raise(SIGUSR2);
}

static void nest_signals(int outer_flags, int inner_flags)
{
    stack_t stack = {.ss_size = ROOMY_STACK};
    stack.ss_sp =
        mmap(NULL, stack.ss_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(sigaltstack(&stack, NULL) == 0);
    handle(SIGUSR1, outer_handler, outer_flags);
    handle(SIGUSR2, inner_handler, inner_flags);
    for (size_t round = 0; round < ROUNDS; round++)
        raise(SIGUSR1);
    REQUIRE(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    munmap(stack.ss_sp, stack.ss_size);
}

SCENARIO(nested_signals)
{
    nest_signals(0, 0);
}

SCENARIO(alternate_stack)
{
    nest_signals(SA_ONSTACK, SA_ONSTACK);
}

SCENARIO(onto_alternate_stack)
{
    nest_signals(0, SA_ONSTACK);
}

static sigjmp_buf escape;

static FRAME void fault_handler(int number)
{
    keep(number ? 9 : 0);
    siglongjmp(escape, 1);
}

static FRAME void fault_at_entry(volatile int *nowhere)
{
    *nowhere = 1;
}

static FRAME void survive_fault(void)
{
    if (!sigsetjmp(escape, 1))
        fault_at_entry(used(NULL));
}

SCENARIO(faults)
{
    handle(SIGSEGV, fault_handler, 0);
    for (size_t round = 0; round < ROUNDS; round++)
        survive_fault();
    handle(SIGSEGV, SIG_DFL, 0);
}

static volatile sig_atomic_t ticks;

static FRAME void tick_handler(int number)
{
    if (ticks < 100) {
        keep(number ? 1 : 0);
        ticks++;
    }
}

static FRAME void busy(size_t room)
{
    _Alignas(64) char aligned[64];
    used(aligned + room);
}

/* The ticks land on any instruction, also in prologues and epilogues. */
SCENARIO(timer)
{
    handle(SIGALRM, tick_handler, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
    while (ticks < 100)
        with_alloca(32, busy);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

static ucontext_t scheduler, coroutine;

static FRAME void coroutine_body(void)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        descend(2, 6);
        swapcontext(&coroutine, &scheduler);
    }
}

/* The coroutine inherits `frame_pointer`, which means nothing on its stack. */
static FRAME void run_coroutine(void *stack, size_t size, const void *frame_pointer)
{
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, coroutine_body, 0);
#ifdef __x86_64__
    coroutine.uc_mcontext.gregs[REG_RBP] = (greg_t)frame_pointer;
#else
    coroutine.uc_mcontext.regs[29] = (uintptr_t)frame_pointer;
#endif
    for (size_t round = 0; round < ROUNDS; round++) {
        swapcontext(&scheduler, &coroutine);
        keep(1);
    }
}

static void *map_coroutines(void *unused)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        size_t size = (2 + round % 3) << 16;
        char *stack = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        run_coroutine(stack, size, stack + size);
        munmap(stack, size);
    }
    return unused;
}

SCENARIO(coroutines)
{
    map_coroutines(NULL);
    run_thread(map_coroutines, NULL);
    _Alignas(16) char stack[64 << 10];
    run_coroutine(stack, sizeof stack, __builtin_frame_address(0));
}

static FRAME void jump_from(int depth)
{
    keep(4);
    if (depth)
        jump_from(depth - 1);
    else if (opaque(1))
        siglongjmp(escape, 1);
    used(NULL);
}

static FRAME void land(void)
{
    if (!sigsetjmp(escape, 0))
        jump_from(2);
    descend(3, 50);
}

SCENARIO(jumps)
{
    for (size_t round = 0; round < ROUNDS; round++)
        land();
}

static FRAME void clean_up(void *size)
{
    keep((size_t)size);
}

static FRAME void *be_cancelled(void *unused)
{
    pthread_cleanup_push(clean_up, (void *)30);
    pthread_cancel(pthread_self());
    /* The thread's first allocation makes the recorder set it up, and must not cancel it. */
    descend(1, 400);
    pthread_testcancel();
    keep(5000);
    pthread_cleanup_pop(0);
    return unused;
}

SCENARIO(cancellation)
{
    for (size_t round = 0; round < ROUNDS; round++)
        run_thread(be_cancelled, NULL);
}

static FRAME void *use_up_stack(void *unused)
{
    pthread_attr_t attributes;
    void *lowest;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &lowest, &size);
    size_t left = (char *)__builtin_frame_address(0) - (char *)lowest;
    used(alloca(left - 2048));
    descend(1, 77);
    return unused;
}

SCENARIO(smallest_stack)
{
    pthread_join(start_sized_thread(use_up_stack, NULL, PTHREAD_STACK_MIN), NULL);
}

static FRAME void *short_life(void *barrier)
{
    free(used(malloc(1000)));
    keep(3);
    pthread_barrier_wait(barrier);
    return NULL;
}

SCENARIO(many_threads)
{
    static pthread_t threads[1000];
    pthread_barrier_t barrier;
    size_t count = strtoul(getenv("THREADS"), NULL, 10);
    pthread_barrier_init(&barrier, NULL, count);
    for (int wave = 0; wave < 3; wave++) {
        for (size_t i = 0; i < count; i++)
            threads[i] = start_sized_thread(short_life, &barrier, ROOMY_STACK);
        for (size_t i = 0; i < count; i++)
            pthread_join(threads[i], NULL);
    }
}

static pthread_key_t key;

/* It comes back in every round of destructors, so also after the recorder's own. */
static FRAME void key_destructor(void *block)
{
    free(block);
    keep(11);
    pthread_setspecific(key, malloc(1000));
}

static void *set_key(void *unused)
{
    pthread_setspecific(key, malloc(1000));
    return unused;
}

SCENARIO(tls_destructors)
{
    pthread_key_create(&key, key_destructor);
    for (size_t round = 0; round < ROUNDS; round++)
        run_thread(set_key, NULL);
}

int main(int count, char **arguments)
{
    return count < 2 || play(arguments);
}

/* Stays in the state that its argument names until its input ends, and aborts if it is disturbed.
 * It prints a line once it is there. */
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

static volatile sig_atomic_t input_ended;

static void announce(void)
{
    assert(write(STDOUT_FILENO, "ready\n", 6) == 6);
}

static void note_end(int number)
{
    input_ended = number;
}

/* For the states that make no system call. */
static void announce_and_ask_for_signal(void)
{
    signal(SIGIO, note_end);
    fcntl(STDIN_FILENO, F_SETOWN, getpid());
    fcntl(STDIN_FILENO, F_SETFL, O_ASYNC);
    announce();
}

static void in_read(void)
{
    announce();
    assert(read(STDIN_FILENO, &(char){0}, 1) == 0);
}

static void in_fgets(void)
{
    announce();
    assert(!fgets((char[8]){0}, 8, stdin) && !ferror(stdin));
}

static void in_scanf(void)
{
    announce();
    assert(scanf("%d", &(int){0}) == EOF && !ferror(stdin));
    errno = EDOM; /* scanf clears it. */
}

static void in_poll(void)
{
    announce();
    assert(poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 1000000) == 1);
}

static void in_epoll(void)
{
    int fd = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(fd, EPOLL_CTL_ADD, STDIN_FILENO, &event);
    announce();
    assert(epoll_wait(fd, &event, 1, -1) == 1);
}

static void in_sleep(void)
{
    announce_and_ask_for_signal();
    struct timespec time = {.tv_sec = 1000};
    assert(input_ended || (nanosleep(&time, NULL) == -1 && input_ended));
}

static void in_sigwait(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGIO);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    announce_and_ask_for_signal();
    assert(sigwaitinfo(&signals, NULL) == SIGIO);
}

static void in_open(void)
{
    assert(mkfifo("fifo", 0600) == 0);
    announce_and_ask_for_signal();
    sigaction(SIGIO, &(struct sigaction){.sa_handler = note_end}, NULL);
    assert(open("fifo", O_RDONLY) == -1 && input_ended);
    errno = EDOM;
}

static void in_write(void)
{
    static char bytes[1 << 20];
    announce();
    assert(write(STDOUT_FILENO, bytes, sizeof bytes) == sizeof bytes);
}

static void handle_slowly(int number)
{
    (void)number;
    in_poll();
}

static void in_handler(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle_slowly}, NULL);
    raise(SIGUSR1);
}

static void in_coroutine(void)
{
    static ucontext_t caller, coroutine;
    static char stack[16 << 10];
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, in_poll, 0);
    swapcontext(&caller, &coroutine);
}

static void *wait_near_bottom(void *unused)
{
    pthread_attr_t own;
    void *bottom;
    size_t size;
    pthread_getattr_np(pthread_self(), &own);
    pthread_attr_getstack(&own, &bottom, &size);
    volatile char filling[(char *)&own - (char *)bottom - (12 << 10)];
    filling[0] = 0;
    in_poll();
    exit(filling[0]);
    return unused;
}

static void in_full_main_stack(void)
{
    struct rlimit limit = {1 << 20, 1 << 20};
    assert(setrlimit(RLIMIT_STACK, &limit) == 0);
    wait_near_bottom(NULL);
}

/* The main thread is kept in a handler, so that only the other could be borrowed. */
static pthread_attr_t attributes;

static void start_and_join(int number)
{
    (void)number;
    pthread_t thread;
    assert(pthread_create(&thread, &attributes, wait_near_bottom, NULL) == 0);
    pthread_join(thread, NULL);
}

static void in_full_stack(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = start_and_join}, NULL);
    raise(SIGUSR1);
}

/* From glibc 2.42, a guard lies within the mapping. */
static void in_guarded_stack(void)
{
    pthread_attr_setguardsize(&attributes, 64 << 10);
    in_full_stack();
}

static void in_unguarded_stack(void)
{
    static char memory[2][256 << 10];
    pthread_attr_setstack(&attributes, memory[1], sizeof memory[1]);
    in_full_stack();
}

/* malloc_stats() writes to stderr with an arena locked. */
static ssize_t wait_instead_of_writing(void *cookie, const char *bytes, size_t size)
{
    (void)bytes;
    if (!(*(int *)cookie)++)
        in_poll();
    return (ssize_t)size;
}

static void in_allocator(void)
{
    static int calls;
    stderr = fopencookie(&calls, "w", (cookie_io_functions_t){.write = wait_instead_of_writing});
    setbuf(stderr, NULL);
    malloc_stats();
}

/* The plugin's constructor, which runs under the loader's lock, waits for the main thread. */
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_loading;

void pass_gate(void)
{
    is_loading = true;
    pthread_mutex_lock(&gate);
}

static void *load_plugin(void *path)
{
    return dlopen(path, RTLD_NOW);
}

static void in_deadlock(void)
{
    pthread_t thread;
    pthread_mutex_lock(&gate);
    pthread_create(&thread, NULL, load_plugin, "./plugin.so");
    while (!is_loading)
        sched_yield();
    in_poll();
    pthread_mutex_unlock(&gate);
    pthread_join(thread, NULL);
    assert(dlopen("libm.so.6", RTLD_NOW));
}

/* On SIGUSR2 it loads a library and stays in it. */
static void in_newcomer(void)
{
    sigset_t blocked;
    sigprocmask(SIG_SETMASK, NULL, &blocked);
    announce_and_ask_for_signal();
    assert(sigwaitinfo(&blocked, NULL) == SIGUSR2);
    ((void (*)(volatile int *))dlsym(dlopen("./plugin.so", RTLD_NOW), "plugin_spin"))(&input_ended);
    errno = EDOM;
}

/* A leaf, so its array lies in the red zone, while its sums stay in general and vector registers.
 */
__attribute__((noinline)) static bool sums_agree(void)
{
    typedef double vector __attribute__((vector_size(32)));
    volatile long marks[12];
    for (int i = 0; i < 12; i++)
        marks[i] = i * 12345L;
    vector ones = {0}, twos = {0};
    long rounds = 0, triple = 0;
    for (; !input_ended; rounds++) {
        ones += 1;
        twos += 2;
        triple += 3;
        __asm__ volatile("" : "+r"(triple));
    }
    bool agree = triple == 3 * rounds;
    for (int i = 0; i < 12; i++)
        agree &= marks[i] == i * 12345L && ones[i % 4] == (double)rounds &&
                 twos[i % 4] == 2.0 * (double)rounds;
    return agree;
}

static void in_loop(void)
{
    announce_and_ask_for_signal();
    assert(sums_agree());
}

static void *churn(void *seed)
{
    enum { SLOTS = 256 };
    static unsigned char *_Atomic shared[SLOTS];
    for (unsigned state = (unsigned)(size_t)seed; !input_ended;) {
        size_t size = 1 + (size_t)rand_r(&state) % 250;
        unsigned char *block = rand_r(&state) % 2 ? malloc(size) : realloc(calloc(1, 1), size);
        memset(block, (int)size, size);
        block = atomic_exchange(&shared[rand_r(&state) % SLOTS], block);
        assert(!block || block[block[0] - 1] == block[0]);
        free(block);
    }
    return NULL;
}

/* No thread is idle, so a busy one has to be borrowed. */
static void in_threads(void)
{
    pthread_t threads[2];
    announce_and_ask_for_signal();
    for (size_t i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, churn, (void *)(i + 1));
    churn(NULL);
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

/* Whatever the state, the thread must keep its errno, its signal mask and its signal stack. */
static void stay(void (*state)(void))
{
    static char signal_stack[1 << 16];
    stack_t stack = {.ss_sp = signal_stack, .ss_size = sizeof signal_stack};
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    sigaltstack(&stack, NULL);
    errno = EDOM;
    state();
    assert(errno == EDOM || state == in_sleep || state == in_deadlock);
    sigprocmask(SIG_SETMASK, NULL, &mask);
    sigaltstack(NULL, &stack);
    assert(sigismember(&mask, SIGUSR2) && !sigismember(&mask, SIGTERM) &&
           stack.ss_sp == signal_stack);
}

int main(int argc, char **argv)
{
#define STATE(name)                                                                                \
    {                                                                                              \
#name, in_##name                                                                           \
    }
    static const struct {
        const char *name;
        void (*function)(void);
    } states[] = {STATE(read),
                  STATE(poll),
                  STATE(epoll),
                  STATE(sleep),
                  STATE(sigwait),
                  STATE(write),
                  STATE(handler),
                  STATE(coroutine),
                  STATE(allocator),
                  STATE(deadlock),
                  STATE(loop),
                  STATE(threads),
                  STATE(newcomer),
                  STATE(fgets),
                  STATE(scanf),
                  STATE(open),
                  STATE(full_main_stack),
                  STATE(guarded_stack),
                  STATE(unguarded_stack)};
    pthread_attr_init(&attributes);
    /* For Yama, which otherwise lets only ancestors attach. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (size_t i = 0; argc == 2 && i < sizeof states / sizeof *states; i++) {
        if (strcmp(argv[1], states[i].name) == 0) {
            stay(states[i].function);
            return 0;
        }
    }
    return 2;
}

/* Leaks that old contents could hide, and references in unusual places. test_leaks_elusive.py has
 * what each must leak. */
#include "leaks/scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <time.h>
#include <ucontext.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer's names
void __lsan_ignore_object(const void *) __attribute__((weak));
void __lsan_disable(void) __attribute__((weak));
void __lsan_enable(void) __attribute__((weak));
void __lsan_register_root_region(const void *, size_t) __attribute__((weak));
void __lsan_unregister_root_region(const void *, size_t) __attribute__((weak));

const char *__lsan_default_suppressions(void)
{
    return "# Known.\nleak:^lose_knowingly$";
}
// NOLINTEND(bugprone-reserved-identifier)

enum { COUNT = 100, STACK_SIZE = 1 << 16, READ_WRITE = PROT_READ | PROT_WRITE };

static void *volatile kept[COUNT];

/* Leaves a free chunk of that size whose last word is the only pointer to a block. */
static APART void free_owner(size_t size)
{
    void **owner = use(malloc(size));
    owner[size / sizeof *owner - 1] = malloc(10);
    free(use(owner));
}

static void recycled(void)
{
    for (int i = 0; i < COUNT; i++) {
        size_t size = 48 + i * i * 8;
        free_owner(size);
        kept[i] = malloc(size);
    }
}

static void regrown(void)
{
    for (int i = 0; i < COUNT; i++) {
        kept[i] = malloc(8);
        free_owner(2000);
        kept[i] = realloc(kept[i], 2000);
    }
}

static void realigned(void)
{
    for (int i = 0; i < COUNT; i++) {
        free_owner(4096);
        kept[i] = memalign(64, 4096);
    }
}

/* glibc remembers where it last split a chunk, though a later block covers the place. */
static void split_chunk(void)
{
    void *large = use(malloc(9000));
    kept[0] = malloc(5000);
    free(large);
    free(use(malloc(20000)));
    void *small = use(malloc(900));
    free(use(realloc(small, 2000)));
    use(malloc(9000));
}

static APART void lose_deep_down(int depth)
{
    void *volatile frame[4] = {depth ? NULL : malloc(55), (void *)&depth};
    if (depth)
        lose_deep_down(depth - 1);
    use(frame[1]);
}

static void lose_and_exit(void)
{
    void *volatile held = malloc(66);
    lose_deep_down(40);
    exit(held == NULL);
}

static void run_on(void *stack)
{
    static ucontext_t outer, inner;
    void *volatile held = malloc(77);
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    makecontext(&inner, lose_and_exit, 0);
    swapcontext(&outer, &inner);
    free(held);
}

static void mapped_coroutine(void)
{
    run_on(mmap(NULL, STACK_SIZE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

static void heap_coroutine(void)
{
    run_on(malloc(STACK_SIZE));
}

static void local_coroutine(void)
{
    char stack[STACK_SIZE];
    run_on(stack);
}

static void *exit_from_thread(void *unused)
{
    lose_and_exit();
    return unused;
}

/* Nothing tells the bounds of this stack, and its block holds more. */
static void stack_in_struct(void)
{
    struct {
        void *member;
        char stack[STACK_SIZE * 4];
    } *task = use(malloc(sizeof *task));
    task->member = malloc(88);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, task->stack, sizeof task->stack);
    pthread_t thread;
    pthread_create(&thread, &attributes, exit_from_thread, NULL);
    pthread_join(thread, NULL);
}

static void lose_in_handler(int number)
{
    lose_deep_down(number);
}

static void signal_stack(void)
{
    sigaltstack(&(stack_t){.ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = lose_in_handler, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
}

static void epoll_set(void)
{
    int set = epoll_create1(0), ends[2];
    for (int i = 0; i < 3 && pipe(ends) == 0; i++)
        epoll_ctl(set, EPOLL_CTL_ADD, ends[0],
                  &(struct epoll_event){EPOLLIN, {.ptr = (char *)use(malloc(40 + i)) + 1}});
    epoll_ctl(set, EPOLL_CTL_DEL, ends[0], NULL);
}

static void timer(void)
{
    static timer_t id; /* Before glibc 2.34 it is a block. */
    struct sigevent event = {.sigev_signo = SIGALRM, .sigev_value.sival_ptr = malloc(30)};
    timer_create(CLOCK_MONOTONIC, &event, &id);
}

static void segment(void)
{
    int id = shmget(IPC_PRIVATE, 1 << 20, 0600);
    void **words = shmat(id, NULL, 0);
    shmctl(id, IPC_RMID, NULL);
    words[100000] = malloc(20);
}

static void named_memory(void)
{
    char name[64];
    snprintf(name, sizeof name, "/elusive-%d", getpid());
    int fd = shm_open(name, O_RDWR | O_CREAT, 0600);
    shm_unlink(name);
    if (ftruncate(fd, 4096) == 0)
        *(void **)mmap(NULL, 4096, READ_WRITE, MAP_SHARED, fd, 0) = malloc(20);
}

static void protected_pages(void)
{
    size_t size = 16UL << 30, page = 1 << 16;
    char *area = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    mprotect(area + size / 2, page, READ_WRITE);
    *(void **)(area + size / 2) = malloc(20);
    mprotect(area + size / 2, page, PROT_NONE);
}

static void *return_block(void *argument)
{
    return use(argument) ? malloc(20) : NULL;
}

static void unjoined(void)
{
    pthread_t thread;
    char path[64];
    pthread_create(&thread, NULL, return_block, malloc(31));
    /* Until its task has gone, when the folder has three links. */
    for (struct stat task; snprintf(path, sizeof path, "/proc/%d/task", getpid()) &&
                           stat(path, &task) == 0 && task.st_nlink > 3;)
        usleep(1000);
}

static void data_library(void)
{
    *(void **)dlsym(dlopen("./libdata.so", RTLD_NOW), "registry") = malloc(20);
}

static APART void lose_knowingly(void)
{
    use(malloc(1000));
}

static void annotated(void)
{
    lose_knowingly();
    void **ignored = use(malloc(5000));
    *ignored = malloc(1);
    __lsan_ignore_object(ignored + 500);
    __lsan_disable();
    use(malloc(2));
    __lsan_enable();
    use(malloc(4));
    /* A mapping of a file is no root by itself. */
    int fd = fileno(tmpfile());
    void **region = ftruncate(fd, 4096) ? NULL : mmap(NULL, 4096, READ_WRITE, MAP_SHARED, fd, 0);
    region[0] = malloc(8);
    region[1] = malloc(16);
    __lsan_register_root_region(region, sizeof *region);
    __lsan_register_root_region(region + 1, sizeof *region);
    __lsan_unregister_root_region(region + 1, sizeof *region);
}

static void last_block(void)
{
    use(malloc(5000));
}

int main(int argc, char **argv)
{
    // clang-format off
#define ROW(name) {#name, name}
    static const struct scenario all[] = {
        ROW(recycled), ROW(regrown), ROW(realigned), ROW(split_chunk), ROW(mapped_coroutine),
        ROW(heap_coroutine), ROW(local_coroutine), ROW(stack_in_struct), ROW(signal_stack),
        ROW(epoll_set), ROW(timer), ROW(segment), ROW(named_memory), ROW(protected_pages),
        ROW(unjoined), ROW(data_library), ROW(annotated), ROW(last_block)};
    // clang-format on
    return run_scenario(all, sizeof all / sizeof *all, argv[argc - 1]);
}

// Holds one block from each kind of root, and loses some. Each line of input adds ten pages, and
// is answered with their number. The blocks' sizes are those that glibc would round them to.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

struct Page {
    virtual ~Page()
    {
    }
    Page *next;
    char text[984];
};

Page *pages;
thread_local void *volatile local;
static sem_t ready;

static __attribute__((noinline)) void *block(size_t size)
{
    void *volatile made = memset(malloc(size), 1, size);
    return made;
}

static __attribute__((noinline)) void wipe_stack()
{
    volatile char room[8192];
    for (auto &byte : room)
        byte = 0;
}

static void wait_with(size_t size)
{
    void *volatile kept = block(size);
    sem_post(&ready);
    while (kept)
        pause();
}

static __attribute__((noinline)) void keep_local(size_t size)
{
    local = block(size);
}

static void *hold_on_stack(void *)
{
    keep_local(216);
    wipe_stack();
    wait_with(232);
    return nullptr;
}

static void *hold_in_coroutine(void *)
{
    void *volatile kept = block(248);
    ucontext_t back, context;
    getcontext(&context);
    context.uc_stack = {block(65544), 0, 65544};
    makecontext(
        &context, [] { wait_with(264); }, 0);
    swapcontext(&back, &context);
    return kept;
}

// The pointers stay behind, far below any frame that is live later.
static __attribute__((noinline)) void lose()
{
    void *volatile lost[4096];
    for (int i = 0; i < 50; i++)
        lost[i] = block(504);
    (void)lost[0];
}

static void *lose_and_wait(void *)
{
    lose();
    wipe_stack();
    wait_with(280);
    return nullptr;
}

static __attribute__((noinline)) void hold_elsewhere()
{
    *(void **)mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) =
        block(296);
    int ends[2];
    epoll_event event = {EPOLLIN, {block(408)}};
    if (pipe(ends) || epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0], &event))
        abort();
    pthread_t unjoined;
    pthread_create(
        &unjoined, nullptr, [](void *) { return block(328); }, nullptr);
    keep_local(344);
}

// Whatever only a freed block points to is lost.
static __attribute__((noinline)) void lose_through_freed()
{
    void *volatile *holder = (void **)block(3000);
    holder[100] = block(504);
    free((void *)holder);
}

int main(int argc, char **)
{
    sem_init(&ready, 0, 0);
    void *(*const tasks[])(void *) = {hold_on_stack, hold_in_coroutine, lose_and_wait};
    for (auto task : tasks) {
        pthread_t thread;
        pthread_create(&thread, nullptr, task, nullptr);
        sem_wait(&ready);
    }
    hold_elsewhere();
    lose();
    // With an argument, every 16th of many small blocks stays.
    static void *volatile small[16384];
    for (int i = 0; argc > 1 && i < 16384; i++)
        small[i] = block(184);
    for (int i = 0; argc > 1 && i < 16384; i++)
        if (i % 16)
            free(small[i]), small[i] = nullptr;
    char line[64];
    for (int count = 0; read(0, line, sizeof line) > 0;) {
        for (int i = 0; i < 10; i++, count++) {
            Page *page = new Page();
            page->next = pages;
            pages = page;
        }
        if (count == 20)
            lose_through_freed();
        // printf would leave what the registers hold on the stack again.
        int length = snprintf(line, sizeof line, "%d\n", count);
        wipe_stack();
        if (write(1, line, length) < 0)
            return 1;
    }
}

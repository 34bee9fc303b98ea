/* Ways to lose and to keep blocks in C. test_leaks.py has what each must leak. */
#include "leaks/scenario.h"

#include <dlfcn.h>
#include <semaphore.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>

struct node {
    struct node *next, *other;
    char data[16];
};

static void *volatile kept;
static __thread void *volatile kept_by_thread;
static sem_t ready;

static APART struct node *list_of(int length)
{
    struct node *head = NULL;
    for (int i = 0; i < length; i++) {
        struct node *node = use(calloc(1, sizeof *node));
        node->next = head;
        head = node;
    }
    return use(head);
}

static APART void *tree_of(int depth)
{
    struct node *node = use(calloc(1, sizeof *node));
    if (depth > 1) {
        node->next = tree_of(depth - 1);
        node->other = tree_of(depth - 1);
    }
    return use(node);
}

static void nothing(void)
{
    free(use(malloc(100)));
}

static void one(void)
{
    use(malloc(100));
}

static void many(void)
{
    for (int i = 0; i < 1000; i++)
        use(malloc(48));
}

static void list(void)
{
    list_of(10);
}

static void tree(void)
{
    tree_of(6);
}

static void cycle(void)
{
    struct node *head = list_of(3);
    head->next->next->next = head;
    use(head);
}

static void overwritten(void)
{
    kept = malloc(10);
    kept = malloc(20);
}

static void interior(void)
{
    kept = (char *)use(malloc(100)) + 50;
}

static void past_the_end(void)
{
    kept = (char *)use(malloc(100)) + 100;
}

static void hidden(void)
{
    kept = (void *)~(uintptr_t)malloc(64);
}

static void freed_owner(void)
{
    void **owner = use(calloc(10, sizeof *owner));
    owner[5] = malloc(77);
    free(use(owner));
}

/* The top of the heap then begins in the block's last word. */
static void before_the_top(void)
{
    use(malloc(24));
}

static void large(void)
{
    void **block = use(calloc(1, 1 << 20));
    block[100000] = malloc(8);
    use(block);
}

static void resized(void)
{
    use(realloc(use(malloc(10)), 5000));
}

static void shrunk(void)
{
    void **block = use(calloc(4, sizeof *block));
    block[2] = malloc(33);
    kept = realloc(use(block), 2 * sizeof *block);
}

static void aligned(void)
{
    void *block = NULL;
    if (posix_memalign(&block, 256, 300) == 0)
        use(aligned_alloc(64, 128));
}

static void strings(void)
{
    use(strdup("eleven char"));
    setenv("A_NAME", "a value", 1);
    setenv("PATH", "/nowhere", 1);
}

static void in_storage(void)
{
    kept_by_thread = list_of(4);
}

static void mapped(void)
{
    void **page = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page[70000] = list_of(2);
}

static void unmapped(void)
{
    void **page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page[1] = malloc(55);
    munmap(page, 4096);
}

static void exits_holding(void)
{
    void *volatile local = malloc(40);
    kept = malloc(41);
    kept = NULL;
    use((void *)&local);
    exit(0);
}

static void exits_at_once(void)
{
    list_of(2);
    _exit(0);
}

static void free_kept(void)
{
    free(kept);
    kept = malloc(9);
    kept = NULL;
}

static void handler(void)
{
    kept = malloc(500);
    atexit(free_kept);
}

static void library(void)
{
    use(dlopen("libm.so.6", RTLD_NOW));
    use(fopen("/dev/null", "r"));
}

static void *lose_in_thread(void *unused)
{
    list_of(5);
    wipe_stack();
    return unused;
}

static void joined(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, lose_in_thread, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static void *hold_in_thread(void *key)
{
    void *block = malloc(1000);
    kept_by_thread = malloc(2000);
    pthread_setspecific((pthread_key_t)(uintptr_t)key, use(malloc(3000)));
    sem_post(&ready);
    for (;;) {
        pause();
        use(block);
    }
    return NULL;
}

static void still_running(void)
{
    pthread_t thread;
    pthread_key_t key;
    pthread_key_create(&key, NULL);
    sem_init(&ready, 0, 0);
    for (int i = 0; i < 3; i++) {
        pthread_create(&thread, NULL, hold_in_thread, (void *)(uintptr_t)key);
        sem_wait(&ready);
    }
    use(malloc(123));
}

static void *exit_from_thread(void *unused)
{
    list_of(3);
    wipe_stack();
    exit(0);
    return unused;
}

static void thread_exits(void)
{
    void *block = malloc(70);
    pthread_t thread;
    pthread_create(&thread, NULL, exit_from_thread, NULL);
    pthread_join(thread, NULL);
    free(use(block));
}

static void outlived(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, lose_in_thread, NULL);
    pthread_exit(NULL);
}

static void forked(void)
{
    void **inherited = kept = calloc(2, sizeof *inherited);
    void **page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (fork() == 0) {
        inherited[0] = malloc(200);
        page[0] = malloc(300);
        use(malloc(17));
        return;
    }
    wait(NULL);
}

static void leave_coroutine(void)
{
    void *volatile local = malloc(60);
    use((void *)&local);
    exit(0);
}

static void coroutine(void)
{
    static ucontext_t outer, inner;
    void *volatile local = malloc(61);
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = calloc(1, 1 << 17), .ss_size = 1 << 17};
    makecontext(&inner, leave_coroutine, 0);
    swapcontext(&outer, &inner);
    free(local);
}

int main(int argc, char **argv)
{
#define ROW(name)                                                                                  \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct scenario all[] = {
        ROW(nothing),       ROW(one),           ROW(many),         ROW(list),
        ROW(tree),          ROW(cycle),         ROW(overwritten),  ROW(interior),
        ROW(past_the_end),  ROW(hidden),        ROW(freed_owner),  ROW(before_the_top),
        ROW(large),         ROW(resized),       ROW(shrunk),       ROW(aligned),
        ROW(strings),       ROW(in_storage),    ROW(mapped),       ROW(unmapped),
        ROW(exits_holding), ROW(exits_at_once), ROW(handler),      ROW(library),
        ROW(joined),        ROW(still_running), ROW(thread_exits), ROW(outlived),
        ROW(forked),        ROW(coroutine)};
    return run_scenario(all, sizeof all / sizeof *all, argv[argc - 1]);
}

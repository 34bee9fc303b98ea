/* Deterministic heaps, whose figures are known or can be had from Valgrind. */
#include "recorder/scenario.h"

#include <dirent.h>
#include <errno.h>
#include <malloc.h>
#include <regex.h>
#include <sys/prctl.h>

static void churn(unsigned seed, int rounds)
{
    void *blocks[200] = {0};
    for (int round = 0; round < rounds; round++) {
        void **slot = &blocks[rand_r(&seed) % COUNT(blocks)];
        size_t size = 1 + rand_r(&seed) % (round % 100 ? 500 : 200000);
        if (round % 3 == 0) {
            *slot = realloc(*slot, size);
            continue;
        }
        free(*slot);
        *slot = round % 3 == 1 ? calloc(size, 3) : memalign(128, size);
    }
    for (size_t i = 0; i < COUNT(blocks); i += 2)
        free(blocks[i]);
}

SCENARIO(mixed_calls)
{
    churn(1, 5000);
    regex_t pattern;
    REQUIRE(regcomp(&pattern, "(a|b+)*c{2,9}", REG_EXTENDED) == 0);
    REQUIRE(regexec(&pattern, "xabbacc", 0, NULL, 0) == 0);
    char *text;
    REQUIRE(asprintf(&text, "%5000d", 1) == 5000);
    used(strndup(text, 77));
    closedir(opendir("/"));
    regfree(&pattern);
}

static pthread_barrier_t barrier;

static void run_together(int count, void *(*body)(void *))
{
    pthread_t threads[count];
    pthread_barrier_init(&barrier, NULL, count);
    for (intptr_t i = 0; i < count; i++)
        threads[i] = start_sized_thread(body, (void *)i, ROOMY_STACK);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* The heap is at its highest when all have come here, however they were scheduled. */
static FRAME void hold_together(int count, size_t size)
{
    void *blocks[count];
    for (int i = 0; i < count; i++)
        blocks[i] = used(malloc(size));
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < count; i++)
        free(blocks[i]);
}

static void *churn_and_hold(void *index)
{
    churn((uintptr_t)index, 2000);
    pthread_barrier_wait(&barrier);
    hold_together(1000, 3000);
    return NULL;
}

SCENARIO(busy_threads)
{
    run_together(4, churn_and_hold);
}

static void *hold_a_little(void *unused)
{
    hold_together(300, 100);
    return unused;
}

SCENARIO(fifty_small_threads)
{
    run_together(50, hold_a_little);
}

static void hold_a_mebibyte(bool alone)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    if (alone)
        pthread_mutex_lock(&turn);
    void *block = used(malloc(1 << 20));
    if (!alone)
        pthread_barrier_wait(&barrier);
    free(block);
    if (alone)
        pthread_mutex_unlock(&turn);
}

static void *take_turns(void *unused)
{
    for (int i = 0; i < 200; i++) {
        free(used(malloc(16)));
        hold_a_mebibyte(true);
    }
    pthread_barrier_wait(&barrier);
    return unused;
}

static void *take_turns_and_meet(void *unused)
{
    take_turns(NULL);
    hold_a_mebibyte(false);
    return unused;
}

SCENARIO(few_take_turns)
{
    run_together(4, take_turns);
}

SCENARIO(many_take_turns)
{
    run_together(80, take_turns);
}

SCENARIO(few_meet_after_turns)
{
    run_together(4, take_turns_and_meet);
}

SCENARIO(many_meet_after_turns)
{
    run_together(80, take_turns_and_meet);
}

static FRAME void *shrink(void *block)
{
    return realloc(block, (4UL << 30) + 3);
}

/* It is never touched, so it takes address space only. */
SCENARIO(huge_blocks)
{
    void *block = used(malloc((4UL << 30) + 4097));
    REQUIRE(block && !realloc(used(block), opaque(SIZE_MAX / 2)));
    free(shrink(block));
    free(used(malloc(UINT32_MAX)));
    keep(4UL << 30);
}

static void *watch_errno(void *unused)
{
    void *block;
    errno = EDOM;
    free(realloc(used(calloc(1, 10)), 100));
    free(used(aligned_alloc(64, 64)));
    keep(64 << 20);
    REQUIRE(errno == EDOM);
    REQUIRE(posix_memalign(&block, 3, 8) == EINVAL && errno == EDOM);
    REQUIRE(!used(malloc(opaque(SIZE_MAX / 2))) && errno == ENOMEM);
    errno = 0;
    REQUIRE(!used(calloc(opaque(SIZE_MAX / 2), 4)) && errno == ENOMEM);
    errno = 0;
    REQUIRE(!used(reallocarray(NULL, opaque(SIZE_MAX / 2), 4)) && errno == ENOMEM);
    return unused;
}

SCENARIO(errno_values)
{
    watch_errno(NULL);
    run_thread(watch_errno, NULL);
}

static void *take_names(void *names)
{
    for (char **name = names; *name; name++) {
        if (name == names)
            pthread_setname_np(pthread_self(), *name);
        else
            prctl(PR_SET_NAME, *name);
        for (size_t i = opaque(5); i > 0; i--)
            keep(100 * strlen(*name));
    }
    return NULL;
}

static void *await_name(void *unused)
{
    for (size_t i = opaque(4); i > 0; i--) {
        keep(7);
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

SCENARIO(named_threads)
{
    run_thread(take_names, (char *[]){"reader", "compressor", NULL});
    run_thread(take_names, (char *[]){"log", NULL});
    run_thread(take_names, (char *[]){"reader", NULL});

    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t thread = start_sized_thread(await_name, NULL, ROOMY_STACK);
    for (int i = 0; i < 4; i++) {
        pthread_barrier_wait(&barrier);
        if (i == 2)
            pthread_setname_np(thread, "from outside");
        pthread_barrier_wait(&barrier);
    }
    pthread_join(thread, NULL);
}

int main(int count, char **arguments)
{
    return count < 2 || play(arguments);
}

/* Works under a limit, and prints its own tally of what work() did: blocks, bytes and live bytes.
 */
#include "../../../include/heapledger.h"
#include "recorder/scenario.h"

#include <fcntl.h>
#include <mcheck.h>
#include <stdatomic.h>
#include <sys/resource.h>

static struct {
    _Atomic uint64_t blocks, bytes, live;
} * tally;

static FRAME void work(unsigned first_path, unsigned count)
{
    for (unsigned path = first_path; path < first_path + count; path++) {
        size_t size = 1 + path % 200;
        errno = EDOM;
        void *block = allocate_along(path, size);
        if (!block)
            continue;
        REQUIRE(errno == EDOM || errno == ENOMEM);
        tally->blocks++;
        tally->bytes += size;
        if (path % 3)
            free(block);
        else
            tally->live += size;
    }
}

static void print_tally(void)
{
    char line[80];
    int length = sprintf(line, "%lu %lu %lu\n", tally->blocks, tally->bytes, tally->live);
    REQUIRE(write(1, line, length) == length);
}

static pthread_barrier_t limit_is_set;

static void *work_in_thread(void *unused)
{
    pthread_barrier_wait(&limit_is_set);
    work(2000, 1000);
    return unused;
}

static void work_in_child(void)
{
    work(3000, 1000);
}

static void work_around(void (*set_limit)(void))
{
    tally = shared_memory(sizeof *tally);
    pthread_barrier_init(&limit_is_set, NULL, 2);
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 256 << 10);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, &small_stack, work_in_thread, NULL) == 0);
    work(1, 100);
    if (set_limit)
        set_limit();
    pthread_barrier_wait(&limit_is_set);
    work(4000, 4000);
    pthread_join(thread, NULL);
    in_child(fork, work_in_child);
    print_tally();
}

static void limit(int resource, rlim_t value)
{
    REQUIRE(setrlimit(resource, &(struct rlimit){value, value}) == 0);
}

static long status_kib(const char *field)
{
    static char text[8192];
    int fd = open("/proc/self/status", O_RDONLY);
    REQUIRE(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
    return atol(strstr(text, field) + strlen(field));
}

static void forbid_files(void)
{
    limit(RLIMIT_FSIZE, 0);
    limit(RLIMIT_NOFILE, 0);
}

static void leave_headroom(void)
{
    limit(RLIMIT_AS, (status_kib("VmSize:") + atol(words[0])) << 10);
}

static void lock_memory(void)
{
    if (mlockall(MCL_FUTURE | (words[0] ? MCL_CURRENT : 0)) != 0)
        _exit(77);
}

static void fill_disk(void)
{
    static const char zeros[4096];
    int fd = open(words[0], O_WRONLY | O_CREAT, 0600);
    while (write(fd, zeros, sizeof zeros) > 0) {
    }
    REQUIRE(errno == ENOSPC);
}

SCENARIO(plainly)
{
    work_around(NULL);
}

SCENARIO(without_files)
{
    work_around(forbid_files);
}

SCENARIO(with_headroom)
{
    work_around(leave_headroom);
}

SCENARIO(locked)
{
    work_around(lock_memory);
}

SCENARIO(on_full_disk)
{
    work_around(fill_disk);
}

SCENARIO(count_address_space)
{
    work_around(NULL);
    printf("%ld\n", status_kib("VmSize:"));
}

/* Prints how much of the quota of locked memory is used. */
SCENARIO(count_locked)
{
    free(malloc(1));
    lock_memory();
    tally = shared_memory(sizeof *tally);
    work(1, 4000);
    printf("%ld\n", status_kib("VmLck:"));
}

static void *work_briefly(void *unused)
{
    work(8, 4);
    return unused;
}

static void tour_child(void)
{
    work(16, 4);
    execl("/bin/true", "true", NULL);
    _exit(1);
}

/* Makes the recorder use as many of its system calls as it can, in a fixed order. */
SCENARIO(tour)
{
    tally = shared_memory(sizeof *tally);
    work(1, 300);
    pthread_join(start_thread(work_briefly, NULL), NULL);
    in_child(fork, tour_child);
    mlockall(MCL_FUTURE);
    work(300, 300);
    print_tally();
}

/* The calls that only a log or a snapshot needs. */
SCENARIO(side_tour)
{
    tally = shared_memory(sizeof *tally);
    char name[40];
    snprintf(name, sizeof name, "side.%d", getpid());
    setenv("MALLOC_TRACE", name, 1);
    work(1, 20);
    mtrace();
    work(1, 400);
    muntrace();
    heapledger_snapshot(strncat(name, ".heap", 6));
    print_tally();
}

int main(int count, char **arguments)
{
    return count < 2 || play_first(arguments);
}

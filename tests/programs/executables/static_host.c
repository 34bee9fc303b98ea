/* Scenarios for a statically linked program. Each checks what it can itself, and fails by abort. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (puts(#condition), fflush(NULL), abort()))
#ifndef ALIGNMENT
#define ALIGNMENT 1
#endif
#define APART __attribute__((noinline, used))

static void *volatile kept[64], *volatile sink;
static _Atomic int kept_count;

static int target;
static __thread int *volatile pointer = &target; /* A PIE relocates it. */
static __thread _Alignas(ALIGNMENT) volatile char letters[3] = "ab";
static __thread void *volatile own_block;

APART static void keep(size_t size)
{
    kept[kept_count++] = malloc(size);
}

APART static void lose(void)
{
    for (int i = 0; i < 10; i++)
        sink = calloc(1, 700);
    sink = malloc(1);
}

APART static void *map_pages(void)
{
    return sink = mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

APART static void *work(void *unused)
{
    CHECK(pointer == &target && letters[1] == 'b' && !own_block);
    CHECK((uintptr_t)letters % ALIGNMENT == 0);
    keep(1000);
    return unused;
}

APART static void use_memory(void)
{
    work(NULL);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    own_block = malloc(300);
    *(void **)map_pages() = malloc(200);
    keep(1 << 20);
    lose();
}

static void describe_self(void)
{
    char text[4096] = "";
    CHECK(readlink("/proc/self/exe", text, sizeof text - 1) > 0);
    puts(text);
    printf("next descriptor %d\n", open("/dev/null", O_RDONLY));
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(text, sizeof text, status))
        if (strstr(text, "Name:") || strstr(text, "TracerPid:") || strstr(text, "SigBlk:"))
            fputs(text, stdout);
}

static void await(pid_t child)
{
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void *exec_from_thread(void *command)
{
    execv(*(char **)command, command);
    abort();
}

/* Starts the command once in each way, and at last becomes it. */
APART static void start_all(char **command)
{
    pid_t child;
    CHECK(posix_spawn(&child, command[0], NULL, NULL, command, (char *[]){NULL}) == 0);
    await(child);
    CHECK(posix_spawnp(&child, command[0], NULL, NULL, command, environ) == 0);
    await(child);
    if (!(child = vfork()))
        _exit(execvp(command[0], command));
    await(child);
    if (!(child = fork())) {
        keep(5);
        _exit(fexecve(open(command[0], O_RDONLY), command, environ));
    }
    await(child);
    char line[4200];
    snprintf(line, sizeof line, "%s %s", command[0], command[1]);
    CHECK(system(line) == 0);
    pthread_t thread;
    pthread_create(&thread, NULL, exec_from_thread, command);
    pthread_join(thread, NULL);
}

static void fail_to_start(char *path)
{
    static char too_long[1 << 18];
    memset(too_long, 'x', sizeof too_long - 1);
    char *command[] = {path, too_long, NULL};
    CHECK(execv(path, command) == -1 && errno == E2BIG);
    pid_t child;
    CHECK(posix_spawn(&child, path, NULL, NULL, command, environ) == E2BIG);
    CHECK(wait(NULL) == -1 && errno == ECHILD);
    describe_self();
}

static volatile sig_atomic_t signals_seen;

static void count_signal(int number)
{
    signals_seen += number == SIGRTMIN;
}

/* Real-time signals queue, so each one that is sent must arrive. */
static void spawn_under_signals(char **command)
{
    enum { SIGNALS = 200 };
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_RESTART},
              NULL);
    pid_t parent = getpid(), sender = fork();
    for (int i = 0; !sender && i < SIGNALS; i++) {
        kill(parent, SIGRTMIN);
        usleep(100);
    }
    if (!sender)
        _exit(0);
    do {
        pid_t child;
        CHECK(posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0);
        await(child);
    } while (waitpid(sender, NULL, WNOHANG) == 0);
    CHECK(signals_seen == SIGNALS);
}

int main(int count, char **words)
{
    const char *scenario = words[count > 1];
    if (!strcmp(scenario, "memory")) {
        use_memory();
    } else if (!strcmp(scenario, "self")) {
        describe_self();
    } else if (!strcmp(scenario, "start")) {
        start_all(words + 2);
    } else if (!strcmp(scenario, "fail")) {
        fail_to_start(words[2]);
    } else if (!strcmp(scenario, "signals")) {
        spawn_under_signals(words + 2);
    } else if (!strcmp(scenario, "raise")) {
        lose();
        raise(atoi(words[2]));
    } else if (!strcmp(scenario, "churn")) {
        for (int i = 0; i < 100000; i++)
            free(sink = malloc(1000));
    } else {
        keep(777);
    }
    return 0;
}

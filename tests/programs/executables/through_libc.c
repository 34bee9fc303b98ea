/* Allocates in and under the C library's functions, and in frames of awkward shapes. Each block's
 * stack has a function of its own. */
#include <alloca.h>
#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

static void *volatile kept[64];
static volatile int count, zero;

static APART void keep(size_t size)
{
    kept[count++] = malloc(size); // NOLINT(bugprone-signal-handler): raise() holds no lock
}

static APART void copies(const char *text)
{
    kept[count++] = strdup(text);
}

static APART void reads(void)
{
    FILE *file = fopen("/proc/self/stat", "r");
    char *line = NULL;
    if (getline(&line, &(size_t){0}, file) > 0)
        kept[count++] = line;
    kept[count++] = file;
}

static APART void formats(void)
{
    char *text;
    if (asprintf(&text, "%300d", zero) > 0)
        kept[count++] = text;
}

static APART void lists(void)
{
    kept[count++] = opendir("/");
}

static int compare(const void *left, const void *right)
{
    keep(1001);
    return *(const int *)left - *(const int *)right;
}

static APART void sorts(void)
{
    int numbers[] = {2 + zero, 1};
    qsort(numbers, 2, sizeof *numbers, compare);
    zero = numbers[0] - 1;
}

static void initialise(void)
{
    keep(1002);
    zero = 0;
}

static APART void runs_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    zero = pthread_once(&once, initialise);
}

static void on_signal(int number)
{
    keep(1003);
    zero = number - SIGUSR1;
}

static APART void signals(void)
{
    signal(SIGUSR1, on_signal);
    zero = raise(SIGUSR1);
}

static APART void has_large_frame(void)
{
    volatile unsigned char room[70000];
    room[zero] = 0;
    keep(1004);
    zero = room[zero];
}

static APART void has_variable_frame(void)
{
    volatile unsigned char *room = alloca(100 + zero);
    room[zero] = 0;
    has_large_frame();
    zero = room[zero];
}

static APART void switches(int choice)
{
    switch (choice) {
    case 0:
        copies("first");
        break;
    case 1:
        reads();
        break;
    case 2:
        formats();
        break;
    case 3:
        lists();
        break;
    case 4:
        sorts();
        break;
    case 5:
        runs_once();
        break;
    case 6:
        signals();
        break;
    case 7:
        has_variable_frame();
        break;
    default:
        abort();
    }
    zero = 0;
}

static void *works(void *unused)
{
    keep(1005);
    pthread_exit(unused);
}

static void at_end(void)
{
    keep(1006);
    zero = 0;
}

static APART _Noreturn void ends(void)
{
    atexit(at_end);
    exit(0);
}

int main(void)
{
    for (int choice = zero; choice < 8; choice++)
        switches(choice);
    pthread_t thread;
    pthread_create(&thread, NULL, works, NULL);
    pthread_join(thread, NULL);
    ends();
}

/* Does what each line of its input says, and answers with its pid. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { MOST_BLOCKS = 1000 };

static void *volatile blocks[MOST_BLOCKS];
static int count;

__attribute__((noinline)) static void keep_apples(size_t size)
{
    blocks[count++ % MOST_BLOCKS] = malloc(size);
}

__attribute__((noinline)) static void keep_pears(size_t size)
{
    blocks[count++ % MOST_BLOCKS] = calloc(1, size);
}

__attribute__((noinline)) static void churn(size_t times)
{
    for (size_t i = 0; i < times; i++) {
        void *volatile block = malloc(1);
        free(block);
    }
}

static void call_plugin(const char *path)
{
    void *(*make)(void) = dlsym(dlopen(path, RTLD_LAZY), "plugin_make");
    blocks[count++ % MOST_BLOCKS] = make();
}

static void obey(const char *verb, const char *object, char **argv)
{
    size_t number = strtoul(object, NULL, 10);
    if (strcmp(verb, "apples") == 0)
        keep_apples(number);
    else if (strcmp(verb, "pears") == 0)
        keep_pears(number);
    else if (strcmp(verb, "churn") == 0)
        churn(number);
    else if (strcmp(verb, "plugin") == 0)
        call_plugin(object);
    else if (strcmp(verb, "exec") == 0)
        execv(argv[0], argv);
    else if (strcmp(verb, "become") == 0 && (setgid(number) != 0 || setuid(number) != 0))
        abort();
    else if (strcmp(verb, "hide") == 0)
        prctl(PR_SET_DUMPABLE, 0);
    else if (strcmp(verb, "free") == 0)
        while (count > 0)
            free(blocks[--count]);
}

int main(int argc, char **argv)
{
    (void)argc;
    /* For Yama, which otherwise lets only ancestors attach. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    static char input[4096], output[4096], line[4096], verb[16], object[4096];
    setvbuf(stdin, input, _IOLBF, sizeof input);
    setvbuf(stdout, output, _IOLBF, sizeof output);
    for (printf("%d\n", getpid()); fgets(line, sizeof line, stdin); printf("%d\n", getpid())) {
        sscanf(line, "%15s %4095s", verb, object);
        obey(verb, object, argv);
    }
    return ferror(stdin);
}

/* The first worker takes a title, and the second keeps its arguments. Both stay until input ends.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile kept;

int main(int argc, char **argv)
{
    for (int worker = 0; worker < 2; worker++) {
        if (fork())
            continue;
        kept = malloc(1 << 20);
        if (worker == 0)
            strncpy(argv[0], "db: sorter --password=hunter2", strchr(argv[argc - 1], 0) - argv[0]);
        _exit((int)read(STDIN_FILENO, &(char){0}, 1));
    }
    while (wait(NULL) > 0) {
    }
    return 0;
}

/* spawn PROCESSES: starts copies of itself one by one, each of which allocates a little. */
#include "workload.h"

#include <spawn.h>
#include <sys/wait.h>

enum { BLOCKS_PER_CHILD = 100 };

int main(int argc, char **argv)
{
    for (size_t i = 0; i < BLOCKS_PER_CHILD; i++)
        free(used(malloc(16 + i)));
    for (size_t count = argument(argc, argv, 1); count > 0; count--) {
        pid_t child = 0;
        int status = 0;
        if (posix_spawn(&child, argv[0], NULL, NULL, (char *[]){argv[0], NULL}, environ) != 0 ||
            waitpid(child, &status, 0) != child || status != 0)
            return 1;
    }
    return 0;
}

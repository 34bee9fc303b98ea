/* guarded HOW: shuts others out of its memory as it starts, loses a block, and waits for the end of
 * its input. HOW is "undumpable", "setuid", or "child" for one that is undumpable from birth. */
#include "leaks/scenario.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { NOBODY = 65534 };

static APART void lose(void)
{
    use(malloc(77));
    use(malloc(77));
    free(use(malloc(1)));
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "setuid") == 0 ? setuid(NOBODY) : prctl(PR_SET_DUMPABLE, 0)))
        return 2;
    if (strcmp(argv[1], "child") == 0 && fork() > 0)
        return wait(NULL) < 0;
    lose();
    printf("%d\n", getpid());
    fflush(stdout);
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    return poll(&input, 1, -1) != 1 || prctl(PR_GET_DUMPABLE) == 1;
}

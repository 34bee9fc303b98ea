/* Gets a signal while its thread is borrowed: the loader calls this malloc, which sends one. The
 * wait must then end as it would have without a tracer. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

void *__libc_malloc(size_t size); // NOLINT(bugprone-reserved-identifier): glibc's name

static volatile sig_atomic_t is_waiting, in_malloc, handled_in_malloc, handled;

void *malloc(size_t size)
{
    in_malloc = 1;
    if (is_waiting)
        kill(getpid(), SIGUSR1);
    is_waiting = in_malloc = 0;
    return __libc_malloc(size);
}

static void handle(int number)
{
    handled = number;
    handled_in_malloc = in_malloc;
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    signal(SIGUSR1, handle);
    is_waiting = write(STDOUT_FILENO, "ready\n", 6) > 0;
    int result = poll(NULL, 0, -1);
    return result == -1 && errno == EINTR && handled && !handled_in_malloc ? 0 : 1;
}

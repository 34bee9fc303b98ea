/* workers kill|exit COUNT WORK_MS IDLE_MS: runs COUNT growing children in turn, then idles. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void *volatile sessions;

__attribute__((noinline)) static void session_put(void)
{
    void **session = malloc(1000);
    *session = sessions;
    sessions = session;
}

static void work(const char *ending, int milliseconds)
{
    for (int i = 0; i < milliseconds; i++) {
        session_put();
        usleep(1000);
    }
    if (strcmp(ending, "kill") == 0)
        raise(SIGKILL);
    _exit(0);
}

int main(int count, char **words)
{
    if (count != 5)
        return 2;
    for (long i = strtol(words[2], NULL, 10); i > 0; i--) {
        pid_t worker = fork();
        if (worker == 0)
            work(words[1], (int)strtol(words[3], NULL, 10));
        printf("%d\n", worker);
        waitpid(worker, NULL, 0);
    }
    usleep(1000 * strtol(words[4], NULL, 10));
    return 0;
}

/* exchange MESSAGES: threads swap messages through a board, so most blocks die in another thread.
 */
#include "workload.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { THREADS = 4, BOARD = 1024 };

struct message {
    char *subject;
    size_t length;
    char body[];
};

static _Atomic(struct message *) board[BOARD];
static _Atomic size_t received_bytes;
static size_t messages_per_thread;

__attribute__((noinline)) static struct message *compose(uint32_t random)
{
    size_t length = 16 + random % 240;
    struct message *message = used(malloc(sizeof *message + length));
    *message = (struct message){strdup(random % 2 ? "request" : "acknowledgement"), length};
    memset(message->body, 'x', length);
    return message;
}

static size_t receive(struct message *message)
{
    if (!message)
        return 0;
    size_t size = message->length + strlen(message->subject);
    free(message->subject);
    free(message);
    return size;
}

static void *work(void *state)
{
    uint64_t random = *(uint64_t *)state;
    size_t size = 0;
    for (size_t i = 0; i < messages_per_thread; i++) {
        struct message *message = compose(next_random(&random));
        size += receive(atomic_exchange(&board[next_random(&random) % BOARD], message));
    }
    received_bytes += size;
    return NULL;
}

int main(int argc, char **argv)
{
    messages_per_thread = argument(argc, argv, 1) / THREADS;
    pthread_t threads[THREADS];
    uint64_t seeds[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        seeds[i] = i;
        if (pthread_create(&threads[i], NULL, work, &seeds[i]) != 0)
            return 1;
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < BOARD; i++)
        received_bytes += receive(board[i]);
    printf("%zu\n", (size_t)received_bytes);
    return 0;
}

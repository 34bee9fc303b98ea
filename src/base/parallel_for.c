#include "base/parallel_for.h"

#include "base/task.h"

#include <glib.h>
#include <stdatomic.h>

/* A small job is over before a thread would have paid for itself. */
enum { PIECES_PER_WORKER = 4 };

struct team {
    size_t pieces;
    parallel_for_step *prepare, *hand_in;
    void *context;
    atomic_size_t workers, taken;
    size_t handed_in;
    GMutex mutex;
    GCond turn;
};

static void hand_in_turn(struct team *team, size_t worker, size_t piece)
{
    g_mutex_lock(&team->mutex);
    while (team->handed_in != piece)
        g_cond_wait(&team->turn, &team->mutex);
    team->hand_in(team->context, worker, piece);
    team->handed_in++;
    g_cond_broadcast(&team->turn);
    g_mutex_unlock(&team->mutex);
}

static gpointer work(gpointer data)
{
    struct team *team = data;
    size_t worker = team->workers++;
    for (size_t piece; (piece = team->taken++) < team->pieces;) {
        team->prepare(team->context, worker, piece);
        if (team->hand_in)
            hand_in_turn(team, worker, piece);
    }
    return NULL;
}

void parallel_for(size_t pieces, parallel_for_step *prepare, parallel_for_step *hand_in,
                  void *context)
{
    struct team team = {pieces, prepare, hand_in, .context = context};
    g_mutex_init(&team.mutex);
    g_cond_init(&team.turn);
    struct task helpers[PARALLEL_FOR_MOST_WORKERS] = {0};
    size_t count = MIN(pieces / PIECES_PER_WORKER, PARALLEL_FOR_MOST_WORKERS);
    for (size_t i = 1; i < count && i < g_get_num_processors(); i++)
        task_start(&helpers[i], TASK_USUAL, work, &team);
    work(&team);
    for (size_t i = 1; i < count; i++)
        task_finish(&helpers[i]);
    g_cond_clear(&team.turn);
    g_mutex_clear(&team.mutex);
}

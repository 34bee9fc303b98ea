#include "formats/log/pipeline.h"

enum { BATCH_CALLS = 4096, SPARE_BATCHES = 5 };

/* Only the last one is not full. */
struct log_batch {
    size_t count;
    struct log_call calls[BATCH_CALLS];
};

void log_pipeline_init(struct log_pipeline *pipeline, struct log_books *books)
{
    *pipeline = (struct log_pipeline){books,
                                      g_new(struct log_batch, 1),
                                      g_async_queue_new(),
                                      g_async_queue_new_full(g_free),
                                      {0}};
    pipeline->filling->count = 0;
}

static gpointer keep_books(gpointer context)
{
    const struct log_pipeline *pipeline = context;
    for (bool more = true; more;) {
        struct log_batch *batch = g_async_queue_pop(pipeline->full);
        log_books_enter(pipeline->books, batch->calls, batch->count);
        more = batch->count == BATCH_CALLS;
        g_async_queue_push(pipeline->empty, batch);
    }
    return NULL;
}

static void start_thread(struct log_pipeline *pipeline)
{
    task_start(&pipeline->task, TASK_USUAL, keep_books, pipeline);
    for (int i = 0; pipeline->task.running && i < SPARE_BATCHES; i++)
        g_async_queue_push(pipeline->empty, g_new(struct log_batch, 1));
}

static void send(struct log_pipeline *pipeline)
{
    if (pipeline->task.running) {
        g_async_queue_push(pipeline->full, pipeline->filling);
        pipeline->filling = g_async_queue_pop(pipeline->empty);
    } else {
        log_books_enter(pipeline->books, pipeline->filling->calls, pipeline->filling->count);
    }
    pipeline->filling->count = 0;
}

bool log_pipeline_push(struct log_call *call, void *context)
{
    struct log_pipeline *pipeline = context;
    struct log_batch *batch = pipeline->filling;
    batch->calls[batch->count++] = *call;
    if (batch->count < BATCH_CALLS)
        return true;
    if (!pipeline->task.running)
        start_thread(pipeline);
    send(pipeline);
    return true;
}

void log_pipeline_drain(struct log_pipeline *pipeline)
{
    send(pipeline);
    task_finish(&pipeline->task);
    g_free(pipeline->filling);
    g_async_queue_unref(pipeline->full);
    g_async_queue_unref(pipeline->empty);
}

/* Carries a decoder's calls to the books, which work on a second thread once the log proves long.
 *
 * Until log_pipeline_drain(), that thread owns the books and the tables that they fill.
 */
#ifndef FORMATS_LOG_PIPELINE_H
#define FORMATS_LOG_PIPELINE_H

#include "base/task.h"
#include "formats/log/books.h"

struct log_pipeline {
    struct log_books *books;
    struct log_batch *filling;
    GAsyncQueue *full, *empty;
    struct task task;
};

void log_pipeline_init(struct log_pipeline *pipeline, struct log_books *books);

/* A log_call_handler, whose context is the pipeline. */
bool log_pipeline_push(struct log_call *call, void *context);

/* Waits until the books have every call, and releases the pipeline. */
void log_pipeline_drain(struct log_pipeline *pipeline);

#endif

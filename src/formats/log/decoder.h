/* Turns a log's lines into calls. The first line that is surely a log's decides the dialect; a
 * call that takes several lines is handed on once it is whole. */
#ifndef FORMATS_LOG_DECODER_H
#define FORMATS_LOG_DECODER_H

#include "formats/log/stacks.h"

struct log_call {
    struct event event;  /* Without what takes a table of blocks. Processes count from 1. */
    uint32_t call_index; /* Tells the calls of one dialect apart. */
    uint64_t resident;   /* After the call, or zero if unknown. */
};

/* Returns whether to go on. */
typedef bool log_call_handler(struct log_call *call, void *context);

struct line_tally {
    uint64_t count, first; /* The first one's number. */
};

struct log_decoder {
    struct log_stacks *stacks;
    log_call_handler *handler;
    void *context;

    enum log_dialect dialect;
    uint64_t lines, start_unix_ns, admitted_bytes;
    struct line_tally foreign, damaged, too_long;
    bool cut, stopped;

    struct process_id process;
    bool process_has_calls;
    bool has_pending; /* A realloc awaits its second line, or a call its backtrace. */
    struct log_call pending;
    size_t depth;
    struct frame_id *frames;
};

void log_decoder_init(struct log_decoder *decoder, struct log_stacks *stacks,
                      log_call_handler *handler, void *context);
void log_decoder_deinit(struct log_decoder *decoder);

/* `text` comes without its newline. */
void log_decoder_line(struct log_decoder *decoder, struct span text);
void log_decoder_skip_long_line(struct log_decoder *decoder);

/* `rest` is what follows the last newline. */
void log_decoder_finish(struct log_decoder *decoder, struct span rest);

#endif

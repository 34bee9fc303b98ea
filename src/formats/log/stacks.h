/* Gives a log's callers and backtraces their modules, frames and stacks in the profile.
 *
 * A frame has the address and the name that the log gives it, until symbols/log/placement.h finds
 * its file. Once frozen, the profile is left alone, and whatever is new has id zero.
 */
#ifndef FORMATS_LOG_STACKS_H
#define FORMATS_LOG_STACKS_H

#include "formats/log/libmtrace.h"
#include "formats/log/table.h"
#include "profile/log_facts.h"

struct log_stacks {
    struct profile *profile; /* NULL freezes it. */
    GHashTable *modules;     /* By interned path. */
    GPtrArray *texts;        /* Of callers and of frames' lines, by frame id. */
    GPtrArray *names;        /* Of libmtrace's functions. */
    struct log_table by_text, by_address, by_callee, functions;
};

/* The profile has its `log`, and no frames yet. */
void log_stacks_init(struct log_stacks *stacks, struct profile *profile);
void log_stacks_deinit(struct log_stacks *stacks);

/* The stack of an mtrace line's one caller. False if `text` is no caller. */
bool log_stacks_of_caller(struct log_stacks *stacks, struct span text, struct stack_id *stack);

void log_stacks_define_function(struct log_stacks *stacks, const struct libmtrace_line *line);

/* `line` is what `text` was parsed into. */
struct frame_id log_stacks_frame(struct log_stacks *stacks, const struct libmtrace_line *line,
                                 struct span text);
/* Most lines repeat an earlier frame's, and need no parsing. Zero for any other. */
struct frame_id log_stacks_known_frame(const struct log_stacks *stacks, struct span text);

/* The frames come innermost first. */
struct stack_id log_stacks_of_frames(struct log_stacks *stacks, const struct frame_id *frames,
                                     size_t count);

#endif

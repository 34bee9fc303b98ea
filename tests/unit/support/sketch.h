/* Builds small profiles from text, and captures their reports. */
#ifndef SUPPORT_SKETCH_H
#define SUPPORT_SKETCH_H

#include "profile/window.h"
#include "report/report.h"

/* A cmocka fixture whose state is a profile with one process, "./app", that exited. */
int sketch_setup(void **state);
int sketch_teardown(void **state);
#define SKETCH_TEST(name) cmocka_unit_test_setup_teardown(name, sketch_setup, sketch_teardown)

struct process_id sketch_process(struct profile *profile, struct process_id parent,
                                 enum process_origin origin, const char *command);

/* `text` has frames from the root, separated by "|". A frame is "FUNCTION", "FUNCTION@FILE:LINE" or
 * "?" for a nameless one, after an optional "MODULE!". One that starts with "+" was inlined into
 * the frame before it. */
struct stack_id sketch_stack(struct profile *profile, const char *text);

/* Adds one block of the first process, live at its peak and at the end. */
struct site *sketch_site(struct profile *profile, const char *stack, uint64_t bytes);

/* For window_deinit(). */
struct window sketch_window(const struct profile *profile, uint64_t from_ns, uint64_t to_ns);

/* Returns the output for g_free(), with each run of spaces as one. */
char *sketch_report(void (*format)(const struct report_options *, FILE *),
                    const struct profile *profile, struct report_options options);

void assert_has(const char *text, const char *part);
void assert_lacks(const char *text, const char *part);

#endif

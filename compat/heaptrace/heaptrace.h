/* Lists the heap blocks that a program has not freed, with their backtraces. Link with -lheaptrace.
 * Any thread may call either function, and each acts only once. */
#ifndef HEAPTRACE_H
#define HEAPTRACE_H

/* Programs rely on getting these from here. */
#include <errno.h>
#include <malloc.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Starts tracking, and arranges a summary on standard error at exit. */
void init_heap_trace(void);

/* Prints the summary now instead. */
void print_heap_summary(void);

#ifdef __cplusplus
}
#endif

#endif

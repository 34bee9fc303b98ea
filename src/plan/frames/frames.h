/* Infers call frame information for the code of a module that has none, such as musl's. */
#ifndef PLAN_FRAMES_FRAMES_H
#define PLAN_FRAMES_FRAMES_H

#include "plan/frames/instruction.h"

#include <gelf.h>
#include <glib.h>

/* Returns PLAN_FRAMES, of at most `most_bytes`, or NULL if frame pointers would serve as well. */
GByteArray *frames_infer(Elf *elf, size_t most_bytes);

/* NULL for any other CPU's file. */
const struct frame_cpu *frames_cpu(Elf *elf);

#endif

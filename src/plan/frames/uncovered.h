/* Finds the code of a file that its .eh_frame does not describe, without reading any code. */
#ifndef PLAN_FRAMES_UNCOVERED_H
#define PLAN_FRAMES_UNCOVERED_H

#include "plan/frames/listing.h"

#include <gelf.h>

/* Both return sorted struct stretch, which last as long as `elf`. They leave out the PLT, .init and
 * .fini, and whatever lies above 2 GiB. */
GArray *uncovered_code(Elf *elf);
GArray *all_code(Elf *elf);

#endif

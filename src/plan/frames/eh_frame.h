/* Writes inferred rules as the .eh_frame_hdr and .eh_frame that PLAN_FRAMES holds. */
#ifndef PLAN_FRAMES_EH_FRAME_H
#define PLAN_FRAMES_EH_FRAME_H

#include "plan/frames/inference.h"

/* Leaves out the rules that would take it past `most_bytes`. The caller frees the result. */
GByteArray *eh_frame_write(const struct inference *inference, size_t most_bytes);

#endif

/* Feeds a log to a decoder, line by line, in constant memory. */
#ifndef FORMATS_LOG_SCAN_H
#define FORMATS_LOG_SCAN_H

#include "formats/log/bytes.h"
#include "formats/log/decoder.h"

enum {
    LOG_LONGEST_LINE = 1 << 18,      /* Bytes before the newline. Longer lines are skipped. */
    LOG_LONGEST_PREAMBLE = 16 << 20, /* Without a log's line this early, a file is no log. */
};

/* Fails if the bytes cannot be read, or hold something but no line of a log. */
bool log_scan(const struct log_origin *origin, struct log_decoder *decoder, struct error *error);

#endif

/* Reads a glibc mtrace log or a libmtrace log as a recording; docs/logs.md has the rules.
 *
 * Memory follows the live blocks and the distinct stacks, not the length of the log.
 */
#ifndef FORMATS_LOG_FILE_H
#define FORMATS_LOG_FILE_H

#include "formats/log/bytes.h"
#include "profile/profile.h"

/* Fills an initialised, empty profile, and its `log`. If the origin is a file, the profile also
 * gets `events`, which read it again through a descriptor of their own. */
bool log_file_read(struct profile *profile, const struct log_origin *origin, struct error *error);

#endif

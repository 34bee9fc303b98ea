/* The folder's `scans` file: the results of leak scans, one after another.
 *
 * A result is a profile with only a scan, its verdicts and its holders, which name sites by the
 * ledger's ids; or with only a note, if the scan failed. An image's latest result counts.
 */
#ifndef FORMATS_FOLDER_SCAN_FILE_H
#define FORMATS_FOLDER_SCAN_FILE_H

#include "base/error.h"
#include "profile/profile.h"

/* Opens the file once no other scanner has it. Returns -1 on failure. */
int scan_file_lock(int folder_fd, struct error *error);

bool scan_file_append(int fd, uint64_t image, const struct profile *result, struct error *error);

/* Drops the results of the images whose offsets are in the set. It waits for any scanner. */
void scan_file_forget(int folder_fd, GHashTable *images);

/* Returns the latest results, still encoded, by the offset of their image. */
GHashTable *scan_file_read(int folder_fd);

/* Adds an image's result, if it has one. `site_ids` gives the profile's uint32_t for each of the
 * ledger's. */
void scan_file_merge(GHashTable *results, uint64_t image, struct process_id process,
                     const GArray *site_ids, struct profile *profile);

#endif

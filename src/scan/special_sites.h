/* Finds the sites whose blocks a scan treats apart, by the code that allocated them.
 *
 * A result has a flag for each of the ledger's ids, and is the caller's to free.
 */
#ifndef SCAN_SPECIAL_SITES_H
#define SCAN_SPECIAL_SITES_H

#include "scan/pointer_scan.h"

/* The loader and an allocator keep their own blocks through memory that is no root. Call after
 * pointer_scan_read_data(). */
bool *special_sites_of_runtime(const struct pointer_scan *scan, struct ledger_file *file,
                               const struct image *image);

/* Whose blocks have size_classes.h's sizes, or NULL. An allocator under a prefix is taken to serve
 * the module that it lies in. */
bool *special_sites_with_classes(const struct pointer_scan *scan, struct ledger_file *file,
                                 const struct image *image);

#endif

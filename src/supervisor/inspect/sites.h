/* Gives a walked heap's blocks their sites: one for each type, and for the rest one for each size.
 *
 * A name depends on nothing but the block, so it is the same in every inspection.
 */
#ifndef SUPERVISOR_INSPECT_SITES_H
#define SUPERVISOR_INSPECT_SITES_H

#include "scan/pointer_scan.h"

/* Adds the sites to the result of a scan that has been joined. */
void inspected_sites_assign(struct pointer_scan *scan, struct process_id process);

#endif

/* Gives a first program that has no recorder an image, so that its life and its resident memory are
 * still recorded. */
#ifndef SUPERVISOR_STATIC_UNSEEN_IMAGE_H
#define SUPERVISOR_STATIC_UNSEEN_IMAGE_H

#include "ledger/coverage_layout.h"

#include <stdbool.h>
#include <sys/types.h>

/* The ledger must be empty, and the process must not run meanwhile. */
bool unseen_image_add(int ledger_fd, pid_t pid, const char *path, char **command,
                      enum ledger_obstacle obstacle);

#endif

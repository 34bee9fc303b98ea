/* The recording in progress, FILE.heap.d, as a profile. Its processes may still be running. */
#ifndef FORMATS_FOLDER_FOLDER_H
#define FORMATS_FOLDER_FOLDER_H

#include "base/error.h"
#include "profile/profile.h"

/* Fills an initialised, empty profile. Its frames have no symbols yet. */
bool folder_read(struct profile *profile, const char *path, struct error *error);

#endif

/* Writes a recording's .heap file, without losing the recording if that fails. */
#ifndef SUPERVISOR_STORAGE_SEALING_H
#define SUPERVISOR_STORAGE_SEALING_H

#include "profile/profile.h"
#include "supervisor/storage/workspace.h"

/* Does nothing if `path` is NULL. After a failure the workspace's folder must stay. */
bool sealing_save(const struct workspace *workspace, const struct profile *profile,
                  const char *path, struct error *error);

#endif

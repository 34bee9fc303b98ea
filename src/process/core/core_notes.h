/* What a core's notes tell: its threads, its auxiliary vector and the files that it had mapped. */
#ifndef PROCESS_CORE_CORE_NOTES_H
#define PROCESS_CORE_CORE_NOTES_H

#include "base/reader.h"
#include "process/core/frozen.h"

/* Appends the mappings of files to `mapped` (struct smaps_area), with their names in the process's
 * map. The command is the note's, which is cut at 80 bytes. False if the notes are damaged. */
bool core_notes_read(struct frozen_process *process, struct reader notes, GArray *mapped);

#endif

/* Commands as recordings keep them: quoted as for a shell, with their secrets masked. */
#ifndef FORMATS_COMMAND_LINE_H
#define FORMATS_COMMAND_LINE_H

#include "profile/profile.h"

/* `words` is NULL-terminated. The results are for g_strfreev() and g_free(). */
char **command_line_mask(char *const *words);
char *command_line_join(char *const *words);

/* For a profile that was read from files, whose writer may have masked less. */
void command_line_mask_all(struct profile *profile);

#endif

/* The callers of a profile that was read from a log, as the log has them. */
#ifndef PROFILE_LOG_FACTS_H
#define PROFILE_LOG_FACTS_H

#include "profile/profile.h"

#include <string.h>

/* The path of the module that holds the frames for which a log names none. */
#define LOG_NO_MODULE "[unknown]"

/* A frame as the log has it. Finding its file changes the frame, and leaves this alone. */
struct logged_caller {
    const char *text;            /* "./app:(grow+2d)[0x124d]". NULL in a libmtrace log. */
    const char *module, *symbol; /* Either may be NULL. The symbol is mangled. */
    int64_t offset;              /* From the symbol. */
    uint64_t address;
};

static inline struct logged_caller *logged_caller(const struct profile *profile, struct frame_id id)
{
    return &g_array_index(profile->log->callers, struct logged_caller, id.index);
}

/* Whether the path looks like a shared library's, as opposed to a program's. */
static inline bool logged_module_is_library(const char *path)
{
    return g_str_has_suffix(path, ".so") || g_str_has_suffix(path, ".node") || strstr(path, ".so.");
}

#endif

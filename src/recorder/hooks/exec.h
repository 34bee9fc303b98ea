/* The exec hooks' work, for other hooks that start a program. A vfork child may call these. */
#ifndef RECORDER_HOOKS_EXEC_H
#define RECORDER_HOOKS_EXEC_H

#include "recorder/loader/redirect.h"

#include <stdbool.h>

/* Adds hooks for the ways to start a program that only newer releases of glibc have. */
void exec_redirect(struct redirections *list);

/* execve and execveat, straight to the kernel: the caller may be another library's wrapper. */
int exec_directly(const char *path, char *const *arguments, char *const *environment);
int exec_at(int fd, const char *path, char *const *arguments, char *const *environment, int flags);

/* Whether a shell that is given the process's own environment should be recorded, and will not. */
bool exec_shell_would_be_missed(void);

#endif

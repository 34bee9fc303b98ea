/* Tells whether a program that is about to be started has a 32-bit loader, which would complain of
 * the recorder on the program's standard error. It works on the stack, so a vfork child may ask.
 */
#ifndef RECORDER_LIFECYCLE_WORD_SIZE_H
#define RECORDER_LIFECYCLE_WORD_SIZE_H

#include <stdbool.h>

/* As execveat() finds the file: an empty path means `folder` itself. A script is judged by its
 * interpreter. False if the file cannot be read. */
bool word_size_is_32(int folder, const char *path);

/* As execvp() finds it. */
bool word_size_is_32_on_path(const char *name);

#endif

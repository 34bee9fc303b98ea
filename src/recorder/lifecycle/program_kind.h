/* Tells how the recorder can get into a program that is about to be started. It works on the stack,
 * so a vfork child may ask.
 */
#ifndef RECORDER_LIFECYCLE_PROGRAM_KIND_H
#define RECORDER_LIFECYCLE_PROGRAM_KIND_H

enum program_kind {
    PROGRAM_USUAL,  /* Also if the file cannot be read. */
    PROGRAM_32_BIT, /* Its loader would complain of the recorder on its standard error. */
    PROGRAM_STATIC, /* And it gains no privileges, which it would not get under a tracer. */
};

/* As execveat() finds the file: an empty path means `folder` itself. A script is judged by its
 * interpreter. */
enum program_kind program_kind_at(int folder, const char *path);

/* As execvp() finds it. */
enum program_kind program_kind_on_path(const char *name);

#endif

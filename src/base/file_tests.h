/* What stat() tells of paths. */
#ifndef BASE_FILE_TESTS_H
#define BASE_FILE_TESTS_H

#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>

static inline bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_ino == b.st_ino &&
           a.st_dev == b.st_dev;
}

/* A link to nothing counts. */
static inline bool folder_holds(int folder_fd, const char *name)
{
    return fstatat(folder_fd, name, &(struct stat){0}, AT_SYMLINK_NOFOLLOW) == 0;
}

#endif

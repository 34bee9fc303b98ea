/* What stat() tells of paths. */
#ifndef BASE_FILE_TESTS_H
#define BASE_FILE_TESTS_H

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

static inline bool is_file_at(const struct stat *file, const char *path)
{
    struct stat other;
    return stat(path, &other) == 0 && other.st_ino == file->st_ino && other.st_dev == file->st_dev;
}

static inline bool is_same_file(const char *one, const char *other)
{
    struct stat file;
    return stat(one, &file) == 0 && is_file_at(&file, other);
}

/* Zero if there is no such file. */
static inline uint64_t inode_of(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 ? file.st_ino : 0;
}

/* A link to nothing counts. */
static inline bool folder_holds(int folder_fd, const char *name)
{
    return fstatat(folder_fd, name, &(struct stat){0}, AT_SYMLINK_NOFOLLOW) == 0;
}

/* In bytes, without its holes. Zero if that is unknown. */
static inline size_t file_space_taken(int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 ? file.st_blocks * S_BLKSIZE : 0;
}

#endif

#include "recorder/lifecycle/word_size.h"

#include "recorder/lifecycle/environment.h"
#include "recorder/support/os.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Linux's limits on a script's first line (before 5.1), and on scripts that interpret scripts. */
enum { SHEBANG_SIZE = 128, MOST_INTERPRETERS = 5 };

/* Opening anything else could block, or do something. */
static bool is_program(int folder, const char *path)
{
    struct stat file = {0};
    return os_call(newfstatat, folder, path, &file, AT_EMPTY_PATH) == 0 && S_ISREG(file.st_mode) &&
           file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH);
}

/* `path` may lie in `start`. */
static bool read_start(int folder, const char *path, char start[SHEBANG_SIZE + 1])
{
    if (!is_program(folder, path))
        return false;
    long fd = *path ? os_call(openat, folder, path, O_RDONLY | O_CLOEXEC) : folder;
    long size = os_call(pread64, fd, start, SHEBANG_SIZE, 0);
    if (fd >= 0 && fd != folder)
        os_call(close, fd);
    start[size > 0 ? size : 0] = '\0';
    return size > EI_CLASS;
}

bool word_size_is_32(int folder, const char *path)
{
    char start[SHEBANG_SIZE + 1] = "";
    for (int depth = 0; depth <= MOST_INTERPRETERS && read_start(folder, path, start); depth++) {
        if (!text_starts_with(start, "#!"))
            return text_starts_with(start, ELFMAG) && start[EI_CLASS] == ELFCLASS32;
        char *interpreter = start + 2 + strspn(start + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        folder = AT_FDCWD;
        path = interpreter;
    }
    return false;
}

bool word_size_is_32_on_path(const char *name)
{
    if (strchr(name, '/'))
        return word_size_is_32(AT_FDCWD, name);
    const char *list = environment_find(environ, "PATH=");
    for (list = list ? list : "/bin:/usr/bin";; list++) {
        size_t length = strcspn(list, ":");
        size_t size = length + strlen(name) + 2;
        char buffer[size < PATH_MAX ? size : PATH_MAX];
        struct text path = text_in(buffer, sizeof buffer);
        text_add_bytes(&path, list, length);
        text_add(&path, length ? "/" : "");
        text_add(&path, name);
        if (is_program(AT_FDCWD, buffer))
            return word_size_is_32(AT_FDCWD, buffer);
        list += length;
        if (!*list)
            return false;
    }
}

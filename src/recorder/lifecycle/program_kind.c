#include "recorder/lifecycle/program_kind.h"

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
enum { HEADERS_AT_ONCE = 2, MOST_TAGS = 64 };

/* Opening anything else could block, or do something. */
static bool is_program(int folder, const char *path)
{
    struct stat file = {0};
    return os_call(newfstatat, folder, path, &file, AT_EMPTY_PATH) == 0 && S_ISREG(file.st_mode) &&
           file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH);
}

static bool read_at(long fd, void *bytes, size_t size, uint64_t offset)
{
    return os_call(pread64, fd, bytes, size, offset) == (long)size;
}

/* A loader names no loader either, but only an executable has a slot for debuggers. */
static bool has_debug_slot(long fd, const Elf64_Phdr *dynamic)
{
    Elf64_Dyn tag = {0};
    for (uint64_t at = 0; at < dynamic->p_filesz && at < MOST_TAGS * sizeof tag &&
                          read_at(fd, &tag, sizeof tag, dynamic->p_offset + at);
         at += sizeof tag)
        if (tag.d_tag == DT_DEBUG)
            return true;
    return false;
}

static bool is_static(long fd, const Elf64_Ehdr *elf)
{
    Elf64_Phdr headers[HEADERS_AT_ONCE] = {0}, dynamic = {0};
    for (size_t i = 0; i < elf->e_phnum; i++) {
        const Elf64_Phdr *header = &headers[i % HEADERS_AT_ONCE];
        if ((header == headers && os_call(pread64, fd, headers, sizeof headers,
                                          elf->e_phoff + i * sizeof *header) <= 0) ||
            header->p_type == PT_INTERP)
            return false;
        if (header->p_type == PT_DYNAMIC)
            dynamic = *header;
    }
    return elf->e_type == ET_EXEC || has_debug_slot(fd, &dynamic);
}

static bool may_gain_privileges(long fd)
{
    struct stat file = {0};
    return os_call(newfstatat, fd, "", &file, AT_EMPTY_PATH) != 0 ||
           file.st_mode & (S_ISUID | S_ISGID) ||
           os_call(fgetxattr, fd, "security.capability", NULL, 0) > 0;
}

union file_start {
    char text[SHEBANG_SIZE + 1];
    Elf64_Ehdr elf;
};

/* Leaves the file's start in `start`, where `path` may lie. */
static enum program_kind examine(int folder, const char *path, union file_start *start)
{
    long fd = !is_program(folder, path) ? -1
              : *path                   ? os_call(openat, folder, path, O_RDONLY | O_CLOEXEC)
                                        : folder;
    long size = fd < 0 ? 0 : os_call(pread64, fd, start, SHEBANG_SIZE, 0);
    start->text[size > 0 ? size : 0] = '\0';
    enum program_kind kind = PROGRAM_USUAL;
    bool is_elf = size > EI_CLASS && text_starts_with(start->text, ELFMAG);
    if (is_elf && start->elf.e_ident[EI_CLASS] == ELFCLASS32)
        kind = PROGRAM_32_BIT;
    else if (is_elf && size >= (long)sizeof start->elf &&
             start->elf.e_machine == __ehdr_start.e_machine && is_static(fd, &start->elf) &&
             !may_gain_privileges(fd))
        kind = PROGRAM_STATIC;
    if (fd >= 0 && fd != folder)
        os_call(close, fd);
    return kind;
}

enum program_kind program_kind_at(int folder, const char *path)
{
    union file_start start = {""};
    for (int depth = 0; depth <= MOST_INTERPRETERS; depth++) {
        enum program_kind kind = examine(folder, path, &start);
        if (!text_starts_with(start.text, "#!"))
            return kind;
        char *interpreter = start.text + 2 + strspn(start.text + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        folder = AT_FDCWD;
        path = interpreter;
    }
    return PROGRAM_USUAL;
}

enum program_kind program_kind_on_path(const char *name)
{
    if (strchr(name, '/'))
        return program_kind_at(AT_FDCWD, name);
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
            return program_kind_at(AT_FDCWD, buffer);
        list += length;
        if (!*list)
            return PROGRAM_USUAL;
    }
}

#include "process/launch/program.h"

#include "base/cleanup.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <glib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

/* Linux's limits on a script's first line, and on scripts that interpret scripts. */
enum { SHEBANG_SIZE = 256, MOST_INTERPRETERS = 5 };

/* The linker's name for this program's own header. */
extern const Elf64_Ehdr __ehdr_start;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* Returns zero, or the errno that exec would give. */
static int check_executable(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return errno;
    if (!S_ISREG(file.st_mode))
        return S_ISDIR(file.st_mode) ? EISDIR : EACCES;
    return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

/* Prefers a file that can be run, but settles for one that cannot, to say so. */
static char *search_path(const char *name)
{
    const char *list = getenv("PATH");
    g_auto(GStrv) folders = g_strsplit(!list ? "/bin:/usr/bin" : *list ? list : ".", ":", -1);
    g_autofree char *unfit = NULL;
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *path = g_strconcat(**folder ? *folder : ".", "/", name, NULL);
        if (check_executable(path) == 0)
            return g_steal_pointer(&path);
        if (!unfit && g_file_test(path, G_FILE_TEST_IS_REGULAR))
            unfit = g_steal_pointer(&path);
    }
    return g_steal_pointer(&unfit);
}

/* The loader ignores LD_PRELOAD for a program that gains privileges. */
static const char *privilege_obstacle(const char *path)
{
    struct stat file;
    struct statvfs mount;
    if (stat(path, &file) != 0 || (statvfs(path, &mount) == 0 && mount.f_flag & ST_NOSUID) ||
        prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
        return NULL;
    if (file.st_mode & S_ISUID && file.st_uid != getuid())
        return "is setuid, so the loader will not preload into it; run heapledger as its owner, "
               "or record a copy";
    if (file.st_mode & S_ISGID && file.st_mode & S_IXGRP && file.st_gid != getgid())
        return "is setgid, so the loader will not preload into it; record a copy";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "has file capabilities, so the loader will not preload into it; run heapledger as "
               "root, or record a copy";
    return NULL;
}

struct linkage {
    bool has_loader, is_library, needs_libasan;
};

static void read_dynamic(Elf *elf, Elf_Scn *section, size_t strings, struct linkage *linkage)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Dyn entry;
    linkage->is_library = data != NULL;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
        const char *needed =
            entry.d_tag == DT_NEEDED ? elf_strptr(elf, strings, entry.d_un.d_val) : NULL;
        linkage->is_library &= entry.d_tag != DT_DEBUG;
        linkage->needs_libasan |=
            needed && (strstr(needed, "libasan.so") || strstr(needed, "libclang_rt.asan"));
    }
}

static struct linkage read_linkage(Elf *elf)
{
    struct linkage linkage = {0};
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        linkage.has_loader |= segment.p_type == PT_INTERP;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_DYNAMIC)
            read_dynamic(elf, section, header.sh_link, &linkage);
    return linkage;
}

/* What is not an ELF program is left for exec to judge. */
static const char *elf_obstacle(struct program *program, const char *path, int fd)
{
    elf_version(EV_CURRENT);
    g_autoptr(Elf) elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf, &header) ||
        (header.e_type != ET_EXEC && header.e_type != ET_DYN))
        return NULL;
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return "is a 32-bit program, which the recorder cannot be loaded into; record a 64-bit "
               "build";
    if (header.e_machine != __ehdr_start.e_machine)
        return "is built for another kind of CPU; record it with a heapledger built for that one";
    struct linkage linkage = read_linkage(elf);
    program->needs_libasan = linkage.needs_libasan;
    /* The loader itself can be run, and it does preload. Unlike a static PIE, it is a library. */
    if (!linkage.has_loader && !linkage.is_library)
        program->static_file = g_strdup(path);
    return NULL;
}

static char *read_interpreter(int fd)
{
    char line[SHEBANG_SIZE + 1] = "";
    if (pread(fd, line, SHEBANG_SIZE, 0) < 2 || !g_str_has_prefix(line, "#!"))
        return NULL;
    const char *name = line + 2 + strspn(line + 2, " \t");
    size_t length = strcspn(name, " \t\n");
    return length ? g_strndup(name, length) : NULL;
}

static enum program_verdict refuse_to_run(const char *subject, const char *path, int cause,
                                          struct error *error)
{
    if (cause == ENOENT && g_str_has_suffix(path, "\r"))
        error_set(error, "%s not found; the script has CRLF line ends, which dos2unix removes",
                  subject);
    else if (cause == ENOENT || cause == ENOTDIR)
        error_set(error, "%s not found", subject);
    else
        error_set(error, "%s cannot be run: %s", subject, strerror(cause));
    return cause == ENOENT || cause == ENOTDIR ? PROGRAM_NOT_FOUND : PROGRAM_NOT_EXECUTABLE;
}

static enum program_verdict judge(struct program *program, const char *path, int depth,
                                  struct error *error)
{
    g_autofree char *subject = depth
                                   ? g_strdup_printf("%s: its interpreter %s", program->path, path)
                                   : g_strdup_printf("%s:", path);
    int cause = depth > MOST_INTERPRETERS ? ELOOP : check_executable(path);
    if (cause)
        return refuse_to_run(subject, path, cause, error);
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autofree char *interpreter = fd < 0 ? NULL : read_interpreter(fd);
    if (interpreter)
        return judge(program, interpreter, depth + 1, error);
    const char *obstacle = fd < 0 ? NULL : elf_obstacle(program, path, fd);
    if (!obstacle)
        obstacle = privilege_obstacle(path);
    if (obstacle)
        error_set(error, "%s %s", subject, obstacle);
    return obstacle ? PROGRAM_OUT_OF_REACH : PROGRAM_FINE;
}

enum program_verdict program_init(struct program *program, const char *name, struct error *error)
{
    *program = (struct program){.path = strchr(name, '/') ? g_strdup(name) : search_path(name)};
    if (program->path)
        return judge(program, program->path, 0, error);
    if (*name && check_executable(name) == 0)
        error_set(error, "%s: command not found; for the one in this folder, write ./%s", name,
                  name);
    else
        error_set(error, "%s: command not found", *name ? name : "''");
    return PROGRAM_NOT_FOUND;
}

void program_deinit(struct program *program)
{
    g_clear_pointer(&program->path, g_free);
    g_clear_pointer(&program->static_file, g_free);
}

/* hmmtrace: the live bytes of each caller in an mtrace log, or of each line in a program's run. */
#include "listing.h"

#include "base/cleanup.h"
#include "base/out_of_memory.h"
#include "cli/commands/commands.h"
#include "cli/load.h"
#include "cli/notes.h"
#include "cli/options/arguments.h"

#include <elf.h>
#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/stat.h>

#define TRACE_VARIABLE "MALLOC_TRACE"

static const char usage[] =
    "Usage: hmmtrace LOG [OFFSET]      live bytes for each caller in an mtrace log\n"
    "       hmmtrace BINARY [ARG...]   run it, then list live bytes for each source line\n"
    "\n"
    "OFFSET is accepted and not needed: `heapledger report LOG --metric live` gives lines.\n";

static bool is_program(const char *word)
{
    struct stat status;
    if (stat(word, &status) != 0) {
        g_autofree char *found = strchr(word, '/') ? NULL : g_find_program_in_path(word);
        return found;
    }
    CLEANUP(fd_close) int fd = S_ISREG(status.st_mode) ? open(word, O_RDONLY | O_CLOEXEC) : -1;
    char magic[SELFMAG];
    return fd >= 0 && read(fd, magic, SELFMAG) == SELFMAG &&
           (memcmp(magic, ELFMAG, SELFMAG) == 0 || memcmp(magic, "#!", 2) == 0);
}

static bool list(const char *path, bool by_line, struct error *error)
{
    CLEANUP(profile_deinit) struct profile profile = {0};
    profile_init(&profile);
    if (!load_recording(&profile, path, &(struct symbolizer_options){0}, error))
        return false;
    notes_print(&profile, "hmmtrace");
    if (by_line || !profile.log)
        list_source_lines(&profile);
    else
        list_logged_callers(&profile);
    return output_finish(stdout, "standard output", error);
}

static bool list_log(int argc, char **argv, struct error *error)
{
    if (argc > 3)
        return error_set(error, "%s is no program, and a log takes only an OFFSET; see --help",
                         argv[1]);
    if (argc == 3 && !g_regex_match_simple("^(0x)?[0-9a-f]+$", argv[2], G_REGEX_CASELESS, 0))
        return error_set(error, "OFFSET '%s' is not hexadecimal; it may be left out", argv[2]);
    return list(argv[1], false, error);
}

/* Zero if there is no such file. */
static uint64_t changed_ns(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    return status.st_ctim.tv_sec * UINT64_C(1000000000) + status.st_ctim.tv_nsec;
}

static int record(char **command, char *recording, struct error *error)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    char *fixed[] = {"run", "--quiet", "--wait", "-o", recording, "--"};
    for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
        g_ptr_array_add(words, fixed[i]);
    /* As with gdb, a bare name means the file here before one in PATH. */
    bool is_here = !strchr(*command, '/') && g_file_test(*command, G_FILE_TEST_IS_REGULAR);
    g_autofree char *program = g_strconcat(is_here ? "./" : "", *command, NULL);
    g_ptr_array_add(words, program);
    do
        g_ptr_array_add(words, *++command);
    while (*command);
    /* The supervisor lets go of standard output, which is needed for the list. */
    CLEANUP(fd_close) int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int status = command_run((int)words->len - 1, (char **)words->pdata, error);
    dup2(output, STDOUT_FILENO);
    return status;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

/* A program that calls mtrace() has chosen a window, and its log is listed instead of the run. */
static int list_run(char **command, struct error *error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *folder = g_dir_make_tmp("hmmtrace-XXXXXX", &cause);
    if (!folder) {
        error_set(error, "%s", cause->message);
        return STATUS_RUN_FAILED;
    }
    g_autofree char *recording = g_build_filename(folder, "run.heap", NULL);
    g_autofree char *own_log = g_build_filename(folder, "window.mtrace", NULL);
    const char *chosen = g_getenv(TRACE_VARIABLE);
    g_autofree char *log = g_strdup(chosen && *chosen ? chosen : own_log);
    g_setenv(TRACE_VARIABLE, log, TRUE);
    uint64_t before_ns = changed_ns(log);

    int status = record(command, recording, error);
    if (!error->message[0] && !list(changed_ns(log) > before_ns ? log : recording, true, error))
        status = STATUS_RUN_FAILED;
    /* A crash leaves the log's tail there too. */
    nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    return status;
}

int main(int argc, char **argv)
{
    bool wants_help = argc > 1 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0);
    if (argc < 2 || wants_help) {
        fputs(usage, wants_help ? stdout : stderr);
        return wants_help ? 0 : STATUS_ERROR;
    }
    out_of_memory_init("hmmtrace", STATUS_ERROR);
    struct error error = {{0}};
    int status = 0;
    if (is_program(argv[1]))
        status = list_run(argv + 1, &error);
    else if (!list_log(argc, argv, &error))
        status = STATUS_ERROR;
    error_print(&error, "hmmtrace");
    out_of_memory_deinit();
    return status;
}

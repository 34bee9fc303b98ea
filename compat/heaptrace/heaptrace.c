/* libheaptrace.so: starts the recorder unless it runs already, and has summary.c print the rest. */
#include "heaptrace.h"

#include "ledger/layout.h"
#include "recorder/lifecycle/control.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>

#define OUTPUT "/trace"
#define SUMMARY_PROGRAM "libexec/heapledger/heaptrace-summary"

enum { LOW_FILE_LIMIT = 256 << 10 };

enum { IDLE, STARTING, TRACKING, FINISHED };
static _Atomic int stage;

static bool advance(int from, int to)
{
    return atomic_compare_exchange_strong(&stage, &from, to);
}

/* Under such a limit the recorder has no room even to note why it gave up. */
static const char *limit_hint(void)
{
    struct rlimit limit;
    bool low = getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < LOW_FILE_LIMIT;
    return low ? "; the limit on file size is low, so try raising ulimit -f" : "";
}

/* The ledger is deleted once it is mapped, so that not even a crash leaves a file behind. */
static int attach_in(const char *parent)
{
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path - sizeof OUTPUT, "%s/heaptrace-XXXXXX", parent);
    if (!mkdtemp(path))
        return errno;
    int folder = open(path, O_PATH | O_CLOEXEC);
    memcpy(path + length, OUTPUT, sizeof OUTPUT);
    int error = hl_recorder_attach(path);
    unlinkat(folder, "." OUTPUT LEDGER_FOLDER_SUFFIX "/" LEDGER_FILE_NAME, 0);
    unlinkat(folder, "." OUTPUT LEDGER_FOLDER_SUFFIX, AT_REMOVEDIR);
    close(folder);
    path[length] = '\0';
    rmdir(path);
    return error;
}

static int start_tracking(void)
{
    const char *parents[] = {secure_getenv("TMPDIR"), "/tmp", "/dev/shm", "."};
    int error = ENOENT;
    for (size_t i = 0; i < sizeof parents / sizeof *parents && error && error != EBUSY; i++)
        if (parents[i] && *parents[i])
            error = attach_in(parents[i]);
    return error == EBUSY ? hl_recorder_begin_census() : error;
}

void init_heap_trace(void)
{
    if (!advance(IDLE, STARTING))
        return;
    int saved_errno = errno;
    int error = start_tracking();
    if (error)
        dprintf(STDERR_FILENO, "Heap trace: cannot start: %s%s\n", strerror(error), limit_hint());
    stage = error ? FINISHED : TRACKING;
    errno = saved_errno;
}

/* The start of glibc's struct _IO_wide_data, which libio.h made part of its ABI. */
struct wide_data {
    const void *positions[6], *buffer;
};

static const void *wide_buffer(const FILE *stream)
{
    return stream->_mode > 0 ? ((const struct wide_data *)stream->_wide_data)->buffer : NULL;
}

void print_heap_summary(void)
{
    if (!advance(TRACKING, FINISHED))
        return;
    int saved_errno = errno;
    const void *buffers[] = {stdin->_IO_buf_base, stdout->_IO_buf_base, stderr->_IO_buf_base,
                             wide_buffer(stdin),  wide_buffer(stdout),  wide_buffer(stderr)};
    int error =
        hl_recorder_hand_over_census(SUMMARY_PROGRAM, buffers, sizeof buffers / sizeof *buffers);
    if (error == ESRCH)
        dprintf(STDERR_FILENO, "Heap trace: no summary: this process is not being recorded%s\n",
                limit_hint());
    else if (error && error != EIO)
        dprintf(STDERR_FILENO, "Heap trace: no summary: " SUMMARY_PROGRAM ": %s\n",
                strerror(error));
    errno = saved_errno;
}

/* Later than atexit() would be, so that what the program's destructors free is no leak. */
__attribute__((destructor)) static void summarize_at_exit(void)
{
    print_heap_summary();
}

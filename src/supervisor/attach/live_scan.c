#include "supervisor/attach/live_scan.h"

#include "base/cleanup.h"
#include "formats/ledger/file.h"
#include "process/procfs/pid_finder.h"
#include "process/procfs/proc_file.h"
#include "supervisor/run/scanner.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

static uint64_t find_newest_image(int ledger_fd, uint32_t pid)
{
    CLEANUP(pid_finder_deinit) struct pid_finder finder = {0};
    uint32_t inner_pid = pid_inside(pid);
    CLEANUP(ledger_file_deinit) struct ledger_file file;
    ledger_file_init(&file, ledger_fd);
    g_autoptr(GArray) offsets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    ledger_file_hold(ledger_fd);
    ledger_file_list_images(&file, offsets);
    struct image image;
    for (guint i = offsets->len; i-- > 0;)
        if (ledger_file_image(&file, g_array_index(offsets, uint64_t, i), &image) &&
            (image.pid_namespace ? pid_finder_find(&finder, image.pid_namespace, image.pid) == pid
                                 : image.pid == pid || image.pid == inner_pid))
            return image.offset;
    return 0;
}

static bool has_image(const struct running *running, uint32_t pid)
{
    CLEANUP(fd_close) int fd = open(running->ledger, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && find_newest_image(fd, pid);
}

static bool find_among_supervisors(struct running *running, uint32_t pid)
{
    g_autoptr(GArray) pids = proc_pids();
    for (guint i = 0; i < pids->len; i++) {
        uint32_t other = g_array_index(pids, uint32_t, i);
        struct error error;
        g_autofree char *program = running_program_name(other);
        running_deinit(running);
        if (g_strcmp0(program, "heapledger") == 0 && running_init_at_once(running, other, &error) &&
            has_image(running, pid)) {
            running->pid = pid;
            running->inner_pid = pid_inside(pid);
            return true;
        }
    }
    return false;
}

bool live_scan_find(struct running *running, uint32_t pid, struct error *error)
{
    CLEANUP(fd_close) int fd = proc_open(pid, "maps", O_RDONLY);
    bool is_shut = fd < 0 && errno == EACCES;
    struct error cause;
    return running_init(running, pid, &cause) ||
           (is_shut && find_among_supervisors(running, pid)) ||
           error_set(error, "%s", cause.message);
}

bool live_scan(const struct running *running, const struct symbolizer_options *symbols,
               struct error *error)
{
    CLEANUP(fd_close) int ledger_fd = open(running->ledger, O_RDWR | O_CLOEXEC);
    CLEANUP(fd_close)
    int folder_fd = ledger_fd < 0 ? -1 : open(running->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder_fd < 0)
        return error_set(error, "%s: cannot open: %s", running->folder, strerror(errno));
    struct scan_request request = {ledger_fd, folder_fd, find_newest_image(ledger_fd, running->pid),
                                   .pid = running->pid};
    if (!request.image)
        return error_set(error, "process %u has allocated nothing of its own yet", running->pid);
    struct error cause;
    request.names = global_names_create(symbols);
    enum scan_outcome outcome = scan_process(&request, &cause);
    global_names_destroy(request.names);
    /* Yama lets only an ancestor read a process, and the supervisor is one. */
    return outcome == SCAN_DONE ||
           (outcome == SCAN_FORBIDDEN && scanner_ask(ledger_fd, request.image)) ||
           error_set(error, "process %u cannot be scanned: %s", running->pid, cause.message);
}

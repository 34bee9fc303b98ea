#include "supervisor/live_scan.h"

#include "base/cleanup.h"
#include "formats/ledger_file.h"
#include "supervisor/scanner.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

static uint64_t find_newest_image(int ledger_fd, uint32_t pid)
{
    CLEANUP(ledger_file_deinit) struct ledger_file file;
    ledger_file_init(&file, ledger_fd);
    g_autoptr(GArray) offsets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    ledger_file_list_images(&file, offsets);
    struct image image;
    for (guint i = offsets->len; i-- > 0;)
        if (ledger_file_image(&file, g_array_index(offsets, uint64_t, i), &image) &&
            image.pid == pid)
            return image.offset;
    return 0;
}

bool live_scan(const struct running *running, const struct symbolizer_options *symbols,
               struct error *error)
{
    CLEANUP(fd_close) int ledger_fd = open(running->ledger, O_RDWR | O_CLOEXEC);
    CLEANUP(fd_close)
    int folder_fd = ledger_fd < 0 ? -1 : open(running->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder_fd < 0)
        return error_set(error, "%s: cannot open: %s", running->folder, strerror(errno));
    struct scan_request request = {ledger_fd, folder_fd,
                                   find_newest_image(ledger_fd, running->inner_pid),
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

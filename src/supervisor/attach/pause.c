#include "supervisor/attach/pause.h"

#include "base/cleanup.h"
#include "formats/ledger/file.h"
#include "scan/hold/shared_words.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* Again while there are new ones: a child may have copied its parent just before the change. */
static bool pause_images(struct ledger_file *file, bool paused)
{
    enum { MOST_PASSES = 8 };
    g_autoptr(GArray) offsets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (int pass = 0; pass < MOST_PASSES && (pass == 0 || offsets->len > 0); pass++) {
        ledger_file_list_images(file, g_array_set_size(offsets, 0));
        for (uint32_t i = 0; i < offsets->len; i++) {
            uint64_t image = g_array_index(offsets, uint64_t, i);
            if (!shared_store(file->fd, image + offsetof(struct ledger_image, paused), paused))
                return false;
        }
    }
    return true;
}

bool pause_set(const char *ledger, bool paused, struct error *error)
{
    CLEANUP(fd_close) int fd = open(ledger, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return error_set(error, "%s: cannot open: %s", ledger, strerror(errno));
    CLEANUP(ledger_file_deinit) struct ledger_file file;
    ledger_file_init(&file, fd);
    ledger_file_hold(fd);
    struct ledger_header header;
    if (!ledger_file_header(&file, &header, ledger, error))
        return false;
    uint32_t options = header.options & ~(uint32_t)LEDGER_OPTION_PAUSED;
    if (!shared_store(fd, offsetof(struct ledger_header, options),
                      paused ? options | LEDGER_OPTION_PAUSED : options) ||
        !pause_images(&file, paused))
        return error_set(error, "%s: cannot write: %s", ledger, strerror(errno));
    return true;
}

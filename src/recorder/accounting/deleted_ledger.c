#include "recorder/accounting/deleted_ledger.h"

#include "recorder/support/os.h"
#include "recorder/support/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { PROC_PATH_SIZE = 40, MOST_ANCESTORS = 256 };

static struct text proc_path(char *buffer, uint32_t pid, const char *name)
{
    struct text text = text_in(buffer, PROC_PATH_SIZE);
    text_add(&text, "/proc/");
    text_add_number(&text, pid, 10);
    text_add(&text, name);
    return text;
}

static const char *descriptor_path(char *buffer, uint32_t pid)
{
    struct text text = proc_path(buffer, pid, "/fd/");
    text_add_number(&text, LEDGER_HELD_DESCRIPTOR, 10);
    return buffer;
}

static uint32_t parent_of(uint32_t pid)
{
    char path[PROC_PATH_SIZE], line[128] = ""; /* As in "12 (name) S 11 ...". */
    long fd = os_call(openat, AT_FDCWD, proc_path(path, pid, "/stat").bytes, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    os_call(pread64, fd, line, sizeof line - 1, 0);
    os_call(close, fd);
    const char *name_end = strrchr(line, ')');
    if (!name_end || strlen(name_end) < sizeof ") S ")
        return 0;
    uint32_t parent = 0;
    for (const char *digit = name_end + strlen(") S "); *digit >= '0' && *digit <= '9'; digit++)
        parent = parent * 10 + (uint32_t)(*digit - '0');
    return parent;
}

static long open_held(uint32_t pid, uint64_t wanted_hash)
{
    static char target[PATH_MAX];
    char path[PROC_PATH_SIZE];
    /* The name comes first, since opening a device or a pipe has effects. */
    long length =
        os_call(readlinkat, AT_FDCWD, descriptor_path(path, pid), target, sizeof target - 1);
    target[length > 0 ? length : 0] = '\0';
    if (!strstr(target, "/" LEDGER_FILE_NAME))
        return -ENOENT;
    long fd = os_call(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return fd;
    uint64_t hash = 0;
    os_call(pread64, fd, &hash, sizeof hash, offsetof(struct ledger_header, output_hash));
    if (hash == wanted_hash)
        return fd;
    os_call(close, fd);
    return -ENOENT;
}

long deleted_ledger_open(const char *output)
{
    uint32_t pid = os_call(getppid);
    for (int i = 0; pid && i < MOST_ANCESTORS; i++, pid = parent_of(pid)) {
        long fd = open_held(pid, ledger_output_hash(output));
        if (fd >= 0)
            return fd;
    }
    return -ENOENT;
}

bool deleted_ledger_is_in_reach(const struct ledger_header *header)
{
    char path[PROC_PATH_SIZE];
    uint32_t pid = header->holder_pid;
    return pid && os_call(faccessat, AT_FDCWD, descriptor_path(path, pid), R_OK | W_OK) == 0;
}

#include "supervisor/attach/hooking.h"

#include "base/cleanup.h"
#include "base/signals.h"
#include "formats/folder/files.h"
#include "formats/ledger/file.h"
#include "process/inject/inject.h"
#include "process/inject/refusal.h"
#include "process/inject/sandbox.h"
#include "supervisor/attach/running.h"

#include <errno.h>
#include <fcntl.h>

#define ATTACH_SYMBOL "hl_recorder_attach"
#define DETACH_SYMBOL "hl_recorder_detach"

void hooking_prepare(void)
{
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, SIGNALS(SIGCHLD), NULL);
}

static bool has_supervisor(const char *folder)
{
    CLEANUP(fd_close) int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && folder_is_supervised(fd);
}

bool hooking_check_owner(uint32_t pid, bool *is_abandoned, struct error *error)
{
    CLEANUP(running_deinit) struct running running = {0};
    struct error ignored;
    if (!running_init_at_once(&running, pid, &ignored) || running.pid != pid)
        return true;
    CLEANUP(fd_close) int fd = folder_file_open(AT_FDCWD, running.ledger);
    CLEANUP(ledger_file_deinit) struct ledger_file file;
    ledger_file_init(&file, fd);
    struct ledger_header header;
    struct image image = {0};
    if (!ledger_file_header(&file, &header, running.ledger, &ignored))
        return true;
    bool is_attached =
        !header.newest_image || (ledger_file_image(&file, header.newest_image, &image) &&
                                 image.flags & LEDGER_IMAGE_ATTACHED);
    bool is_its_own = header.first_pid == pid || header.first_pid == running.inner_pid;
    *is_abandoned = is_attached && !(is_its_own && has_supervisor(running.folder));
    return *is_abandoned ||
           error_set(error,
                     "process %u: is already being recorded, into %s; use "
                     "heapledger top %u or heapledger snapshot %u%s",
                     pid, running.folder, pid, pid,
                     is_attached ? ", or end that heapledger attach, which detaches" : "");
}

static const char *refuse_to_load(void *pid, struct error *error)
{
    error_set(error, "process %u: has no recorder in it", *(const uint32_t *)pid);
    return NULL;
}

static bool is_safe(uint32_t pid, enum sandbox_purpose purpose, struct hooking_options options,
                    struct error *error)
{
    return options.ignores_seccomp ||
           (refusal_foresee(pid, error) && sandbox_check(pid, purpose, options.limit_ns, error));
}

bool hooking_stop(uint32_t pid, struct hooking_options options, struct error *error)
{
    struct injection injection = {
        .pid = pid, .limit_ns = options.limit_ns, .provide_library = refuse_to_load, .data = &pid};
    return is_safe(pid, SANDBOX_TO_UNHOOK, options, error) &&
           inject_call(&injection, DETACH_SYMBOL, "", error) &&
           (injection.result == 0 ||
            error_set(error,
                      "process %u: is not attached to; a program that heapledger run started can "
                      "only be paused, with heapledger stop",
                      pid));
}

bool hooking_start(struct target_paths *paths, const char *output, struct hooking_options options,
                   uint64_t *pause_ns, struct error *error)
{
    uint32_t pid = paths->pid;
    struct injection injection = {.pid = pid,
                                  .limit_ns = options.limit_ns,
                                  .provide_library = target_paths_provide_library,
                                  .data = paths};
    bool called = is_safe(pid, SANDBOX_TO_RECORD, options, error) &&
                  inject_call(&injection, ATTACH_SYMBOL, output, error);
    /* It may be writing to a ledger that has been deleted. */
    if (called && injection.result == EBUSY && hooking_stop(pid, options, &(struct error){{0}}))
        called = inject_call(&injection, ATTACH_SYMBOL, output, error);
    target_paths_remove_library(paths);
    *pause_ns = injection.pause_ns;
    if (!called || injection.result == 0)
        return called;
    if (injection.result == EBUSY)
        return error_set(
            error, "process %u: is already being recorded, or was started by a program that is",
            pid);
    return error_set(
        error,
        "process %u: cannot open its ledger in %s.d: it has no descriptor to spare, or "
        "may not write there; name another folder with --ledger-dir",
        pid, output);
}

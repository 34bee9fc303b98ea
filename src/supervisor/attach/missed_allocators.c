#include "supervisor/attach/missed_allocators.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "formats/ledger/allocator_marks.h"
#include "process/procfs/address_space.h"
#include "process/procfs/proc_file.h"
#include "scan/hold/shared_words.h"

#include <inttypes.h>
#include <string.h>

#define DELETED_MARK " (deleted)"

/* The recorder has redirected a shared allocator's entry points. */
static bool is_hooked(const struct address_space *space, const struct held_process *process,
                      const struct smaps_area *area)
{
    bool hooked = address_space_area(space, process->allocator)->inode == area->inode;
    for (size_t i = 0; i < HOLD_KNOWN_ALLOCATORS; i++)
        hooked |= address_space_area(space, process->known_allocators[i])->inode == area->inode;
    return hooked;
}

/* After an upgrade the name leads to another file. Only root may open a library that is gone. */
static char *path_of(uint32_t pid, const struct smaps_area *area)
{
    g_autofree char *program = proc_link(pid, "exe");
    if (g_strcmp0(program, area->name) == 0)
        return proc_path(pid, "exe");
    if (!g_str_has_suffix(area->name, DELETED_MARK))
        return proc_rooted(pid, area->name);
    g_autofree char *link =
        g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, area->start, area->end);
    return proc_path(pid, link);
}

static void add_module(GString *list, uint32_t pid, const struct smaps_area *area)
{
    g_autofree char *path = path_of(pid, area);
    g_autofree char *module = g_strdup(text_basename(area->name));
    if (g_str_has_suffix(module, DELETED_MARK))
        module[strlen(module) - strlen(DELETED_MARK)] = '\0';
    struct allocator_names found = allocator_marks_list(path);
    for (const char *const *name = found.names; *name; name++)
        g_string_append_printf(list, "%sthe %s in %s", list->len ? " and " : "", *name, module);
}

void missed_allocators_note(struct watcher *watcher, uint32_t pid)
{
    watcher_discover(watcher);
    uint32_t number = watcher_number_of(watcher, pid);
    CLEANUP(address_space_close) struct address_space space = {0};
    if (!number || !address_space_open(&space, pid, &(struct error){{0}}) ||
        !address_space_list(&space))
        return;
    struct image_status *status = run_status_image(&watcher->status, number - 1);
    struct held_process process;
    address_space_read(&space,
                       shared_long_word(watcher->file.fd, HOLD_WORD(status->offset, process)),
                       &process, sizeof process);
    g_autoptr(GString) list = g_string_new(NULL);
    uint64_t last_inode = 0;
    for (uint32_t i = 0; i < space.map.areas->len; i++) {
        const struct smaps_area *area = smaps_area(&space.map, i);
        if (!area->executable || !area->inode || area->inode == last_inode)
            continue;
        last_inode = area->inode;
        if (!is_hooked(&space, &process, area))
            add_module(list, pid, area);
    }
    g_strlcpy(status->missed_allocators, list->str, sizeof status->missed_allocators);
    run_status_save(&watcher->status, number - 1);
}

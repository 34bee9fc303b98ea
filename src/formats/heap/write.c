/* The writing half of heap_file.h. */
#include "formats/heap/file.h"

#include "base/atomic_file.h"
#include "base/cleanup.h"
#include "base/task.h"
#include "formats/heap/check.h"
#include "formats/heap/columns.h"
#include "formats/heap/container.h"
#include "formats/heap/events.h"
#include "profile/leaks.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum { STACKS_WORTH_A_THREAD = 20000 };

/* Like the profile's tables, the result starts with a placeholder. */
static GArray *locations_by_frame(const struct profile *profile)
{
    GArray *rows = g_array_sized_new(FALSE, TRUE, sizeof(struct location), profile->locations->len);
    g_array_set_size(rows, 1);
    for (uint32_t i = 1; i < profile->frames->len; i++) {
        const struct frame *frame = profile_frame(profile, (struct frame_id){i});
        if (frame->location_count)
            g_array_append_vals(rows, profile_location(profile, frame->first_location),
                                frame->location_count);
    }
    return rows;
}

static GArray *sample_changes_by_tick(const struct profile *profile)
{
    GArray *rows = g_array_sized_new(FALSE, TRUE, sizeof(struct sample), profile->samples->len);
    g_array_set_size(rows, 1);
    g_autofree uint64_t *live = g_new0(uint64_t, profile->sites->len);
    for (uint32_t i = 1; i < profile->ticks->len; i++) {
        const struct tick *tick = profile_tick(profile, i);
        for (uint32_t j = 0; j < tick->sample_count; j++) {
            const struct sample *sample = profile_sample(profile, tick->first_sample + j);
            struct sample change = {sample->site, sample->live - live[sample->site.index]};
            live[sample->site.index] = sample->live;
            g_array_append_val(rows, change);
        }
    }
    return rows;
}

/* Even empty, it makes a reader that lacks these gaps and kinds ask for an upgrade. */
static bool needs_possible_holds(const struct profile *profile)
{
    bool needs = false;
    for (uint32_t i = 1; i < profile->scans->len; i++)
        needs |= profile_scan(profile, i)->gaps >= SCAN_GAP_UNCLEARED;
    for (uint32_t i = 1; i < profile->holders->len; i++)
        needs |= profile_holder(profile, i)->kind >= HOLDER_KERNEL;
    return needs;
}

static void add_all_but_stacks(GArray *sections, const struct profile *profile)
{
    g_autoptr(GArray) locations = locations_by_frame(profile);
    g_autoptr(GArray) samples = sample_changes_by_tick(profile);
    CLEANUP(heap_strings_deinit) struct heap_strings strings = {0};
    heap_strings_init(&strings);
    heap_sections_add(sections, heap_tables[HEAP_RUN].tag, true,
                      heap_columns_pack(&heap_tables[HEAP_RUN], profile, 1, &strings));

    g_autoptr(GArray) notes = g_array_copy(profile->notes);
    struct note loss = {.text =
                            profile->events ? heap_events_pack(sections, profile, &strings) : NULL};
    if (loss.text)
        g_array_append_val(notes, loss);

    struct profile stored = *profile;
    stored.locations = locations;
    stored.samples = samples;
    stored.notes = notes;
    stored.stacks = NULL;
    for (enum heap_table_kind kind = 0; kind < HEAP_TABLE_KINDS; kind++) {
        const struct heap_table *table = &heap_tables[kind];
        const GArray *rows = heap_table_rows(&stored, kind);
        if (rows && (rows->len > 1 || heap_table_is_due(kind, profile_has_scan(profile)) ||
                     (kind == HEAP_POSSIBLE_HOLDS && needs_possible_holds(profile))))
            heap_sections_add(
                sections, table->tag, kind < HEAP_HISTORY,
                heap_columns_pack(table, rows->data + table->row_size, rows->len - 1, &strings));
    }
    heap_sections_add(sections, HEAP_STRINGS_TAG, true,
                      heap_compress(strings.text->str, strings.text->len));
}

static void *pack_stacks(void *profile)
{
    const GArray *table = ((const struct profile *)profile)->stacks;
    return heap_columns_pack(&heap_tables[HEAP_STACKS], table->data + sizeof(struct stack),
                             table->len - 1, NULL);
}

/* Returns why the profile cannot be saved, or NULL. */
static const char *add_sections(GArray *sections, const struct profile *profile)
{
    /* Stacks are half the work and need no strings, so a second core can take them. */
    struct task helper = {0};
    if (profile->stacks->len >= STACKS_WORTH_A_THREAD)
        task_start(&helper, TASK_USUAL, pack_stacks, (void *)profile);
    const char *fault = heap_find_fault(profile);
    if (!fault)
        add_all_but_stacks(sections, profile);
    heap_sections_add(sections, heap_tables[HEAP_STACKS].tag, true,
                      helper.running ? task_finish(&helper) : pack_stacks((void *)profile));

    for (guint i = 0; !fault && i < sections->len; i++)
        if (!g_array_index(sections, struct heap_section, i).stored)
            fault = "one of its tables is past the limit of 1 GiB";
    return fault;
}

GBytes *heap_file_encode(const struct profile *profile, const char *name, struct error *error)
{
    g_autoptr(GArray) sections = heap_sections_create();
    const char *fault = add_sections(sections, profile);
    if (fault) {
        error_set(error, "%s: cannot save the recording: %s", name, fault);
        return NULL;
    }
    return heap_container_join(sections);
}

static bool write_all(int fd, GBytes *content)
{
    size_t size = 0;
    const char *bytes = g_bytes_get_data(content, &size);
    for (ssize_t written = 0; size > 0; bytes += written, size -= (size_t)written)
        if ((written = TEMP_FAILURE_RETRY(write(fd, bytes, size))) < 0)
            return false;
    return true;
}

bool heap_file_write(const struct profile *profile, const char *path, struct error *error)
{
    /* Renaming would put the file in the place of a device. */
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, "%s: cannot write: not a regular file", path);

    g_autoptr(GBytes) file = heap_file_encode(profile, path, error);
    if (!file)
        return false;
    /* It is its owner's alone, like the ledger: commands and paths can be private. */
    CLEANUP(atomic_file_close) struct atomic_file out = {0};
    return (atomic_file_open(&out, path, 0600) && write_all(out.fd, file) &&
            atomic_file_commit(&out)) ||
           error_set(error, "%s: cannot write: %s", path, strerror(errno));
}

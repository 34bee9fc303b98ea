/* The writing half of heap_file.h. */
#include "formats/heap_file.h"

#include "base/cleanup.h"
#include "formats/heap_check.h"
#include "formats/heap_columns.h"
#include "formats/heap_container.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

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

static bool add_section(GArray *sections, const char *tag, const GString *content)
{
    struct heap_section section = {.required = true,
                                   .stored = heap_compress(content->str, content->len)};
    g_strlcpy(section.tag, tag, sizeof section.tag);
    g_array_append_val(sections, section);
    return section.stored != NULL;
}

static bool add_sections(GArray *sections, const struct profile *profile)
{
    g_autoptr(GArray) locations = locations_by_frame(profile);
    g_autoptr(GArray) samples = sample_changes_by_tick(profile);
    const GArray *arrays[HEAP_TABLE_KINDS] = {
        [HEAP_MODULES] = profile->modules,     [HEAP_FRAMES] = profile->frames,
        [HEAP_LOCATIONS] = locations,          [HEAP_STACKS] = profile->stacks,
        [HEAP_PROCESSES] = profile->processes, [HEAP_SITES] = profile->sites,
        [HEAP_TICKS] = profile->ticks,         [HEAP_SAMPLES] = samples,
        [HEAP_NOTES] = profile->notes,
    };
    CLEANUP(heap_strings_deinit) struct heap_strings strings = {0};
    heap_strings_init(&strings);
    for (size_t kind = 0; kind < HEAP_TABLE_KINDS; kind++) {
        const struct heap_table *table = &heap_tables[kind];
        g_autoptr(GString) content =
            kind == HEAP_RUN ? heap_columns_encode(table, profile, 1, &strings)
                             : heap_columns_encode(table, arrays[kind]->data + table->row_size,
                                                   arrays[kind]->len - 1, &strings);
        if (!add_section(sections, table->tag, content))
            return false;
    }
    return add_section(sections, HEAP_STRINGS_TAG, strings.text);
}

GBytes *heap_file_encode(const struct profile *profile, const char *name, struct error *error)
{
    g_autoptr(GArray) sections = heap_sections_create();
    const char *fault = heap_find_fault(profile);
    if (!fault && !add_sections(sections, profile))
        fault = "one of its tables is past the limit of 1 GiB";
    if (fault) {
        error_set(error, "%s: cannot save the recording: %s", name, fault);
        return NULL;
    }
    return heap_container_join(sections);
}

/* GLib's message names the temporary file, and ends with the cause. */
static const char *cause_of(const GError *failure)
{
    const char *separator = g_strrstr(failure->message, ": ");
    return separator ? separator + strlen(": ") : failure->message;
}

bool heap_file_write(const struct profile *profile, const char *path, struct error *error)
{
    /* Renaming would put the file in the place of a device, or of a link rather than its target. */
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, "%s: cannot write: not a regular file", path);
    g_autofree char *target = realpath(path, NULL);

    g_autoptr(GBytes) file = heap_file_encode(profile, path, error);
    if (!file)
        return false;
    g_autoptr(GError) failure = NULL;
    /* ONLY_EXISTING waits for the disk only when a crash could lose an older recording. */
    if (!g_file_set_contents_full(
            target ? target : path, g_bytes_get_data(file, NULL), (gssize)g_bytes_get_size(file),
            G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0666, &failure))
        return error_set(error, "%s: cannot write: %s", path, cause_of(failure));
    return true;
}

#include "symbols/perf_map.h"

#include "base/cleanup.h"
#include "base/compare.h"
#include "symbols/elf_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct wanted {
    uint64_t address;
    struct frame_id frame;
    const char *name;
};

static size_t first_from(const GArray *wanted, uint64_t address)
{
    size_t low = 0;
    for (size_t count = wanted->len; count > 0; count /= 2)
        if (g_array_index(wanted, struct wanted, low + count / 2).address < address) {
            low += count / 2 + 1;
            count--;
        }
    return low;
}

static void apply_line(char *line, GArray *wanted, GStringChunk *names)
{
    char *rest = g_str_has_prefix(line, "\xef\xbb\xbf") ? line + 3 : line;
    uint64_t start = strtoull(rest, &rest, 16);
    uint64_t size = strtoull(rest, &rest, 16);
    if (!g_ascii_isspace(*rest) || !*g_strstrip(rest))
        return;
    const char *name = NULL;
    for (size_t i = first_from(wanted, start); i < wanted->len; i++) {
        struct wanted *entry = &g_array_index(wanted, struct wanted, i);
        if (entry->address - start >= size)
            break;
        if (!name)
            name = g_string_chunk_insert_const(names, rest);
        entry->name = name;
    }
}

/* V8 writes "JS:*name file:line:column", with a mark for each tier that compiled the function. */
static GRegex *v8_pattern_create(void)
{
    return g_regex_new("^(?:JS|LazyCompile|Function|Script|Eval|InterpretedFunction):[~^+*']*"
                       "((?:[gs]et )?\\S*) (?:file://)?(.*?):(\\d{1,9})(?::\\d+)?$",
                       G_REGEX_RAW, 0, NULL);
}

static struct location locate(struct profile *profile, const char *name, const GRegex *v8_pattern)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(v8_pattern, name, 0, &match))
        return (struct location){.function = profile_intern(profile, name)};
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    return (struct location){
        .function = profile_intern(profile, *parts[1] ? parts[1] : "(anonymous)"),
        .file = profile_intern(profile, *parts[2] ? parts[2] : NULL),
        .line = strtoul(parts[3], NULL, 10),
    };
}

static void store_names(struct profile *profile, const GArray *wanted)
{
    g_autoptr(GRegex) v8_pattern = v8_pattern_create();
    for (size_t i = 0; i < wanted->len; i++) {
        const struct wanted *entry = &g_array_index(wanted, struct wanted, i);
        if (!entry->name)
            continue;
        struct frame *frame = profile_frame(profile, entry->frame);
        frame->first_location =
            profile_add_location(profile, locate(profile, entry->name, v8_pattern));
        frame->location_count = 1;
    }
}

bool perf_map_resolve(const char *path, struct profile *profile, const GArray *frames)
{
    int fd = regular_file_open(path);
    FILE *map = fd < 0 ? NULL : fdopen(fd, "r");
    if (!map) {
        fd_close(&fd);
        return false;
    }
    g_autoptr(GArray) wanted = g_array_new(FALSE, FALSE, sizeof(struct wanted));
    for (size_t i = 0; i < frames->len; i++) {
        struct frame_id id = g_array_index(frames, struct frame_id, i);
        struct wanted entry = {.address = profile_frame(profile, id)->address - 1, .frame = id};
        g_array_append_val(wanted, entry);
    }
    g_array_sort(wanted, compare_leading_numbers);

    g_autoptr(GStringChunk) names = g_string_chunk_new(1 << 12);
    g_autofree char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, map) > 0;)
        apply_line(line, wanted, names);
    fclose(map);
    store_names(profile, wanted);
    return true;
}

#include "report/html/sources.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "report/json/values.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MOST_SITES = 2000,
    LINES_AROUND = 5,
    LONGEST_LINE = 240,
    LARGEST_FILE = 16 << 20,
    MOST_BYTES_READ = 256 << 20,
};

struct source {
    char *text;
    GPtrArray *lines; /* Into `text`. Empty if the file was not read. */
    bool newer;       /* It was changed after the recording began. */
};

struct reading {
    GHashTable *by_path;
    size_t bytes_read;
    uint64_t recorded_unix_ns;
};

static void source_destroy(gpointer pointer)
{
    struct source *source = pointer;
    g_free(source->text);
    g_ptr_array_unref(source->lines);
    g_free(source);
}

static bool is_named_like_source(const char *path)
{
    static const char *const endings[] = {
        "c",   "h",    "cc",    "cpp",  "cxx", "c++", "hh",  "hpp", "hxx", "h++", "tcc",
        "ipp", "inl",  "inc",   "def",  "cu",  "m",   "mm",  "rs",  "go",  "zig", "d",
        "nim", "s",    "y",     "l",    "f",   "f90", "f95", "f03", "adb", "ads", "pas",
        "pyx", "vala", "swift", "cppm", "py",  "pyw", "js",  "mjs", "cjs", "ts",  NULL};
    const char *dot = strrchr(text_basename(path), '.');
    g_autofree char *ending = g_ascii_strdown(dot ? dot + 1 : "", -1);
    return g_strv_contains(endings, ending);
}

static void split_lines(struct source *source)
{
    char *rest = source->text + (g_str_has_prefix(source->text, "\xef\xbb\xbf") ? 3 : 0);
    while (rest && *rest)
        g_ptr_array_add(source->lines, strsep(&rest, "\n"));
}

static void read_source(struct reading *reading, const char *path, struct source *source)
{
    /* Opening a device or a pipe is an act in itself, so the kind is checked first. */
    struct stat status;
    if (!is_named_like_source(path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size > LARGEST_FILE || reading->bytes_read > MOST_BYTES_READ)
        return;
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return;
    source->text = g_malloc0((size_t)status.st_size + 1);
    if (read(fd, source->text, (size_t)status.st_size) != status.st_size)
        return;
    reading->bytes_read += (size_t)status.st_size;
    source->newer = reading->recorded_unix_ns &&
                    (uint64_t)status.st_mtime > reading->recorded_unix_ns / SECOND_NS;
    split_lines(source);
}

static const struct source *source_at(struct reading *reading, const char *path)
{
    struct source *source = g_hash_table_lookup(reading->by_path, path);
    if (!source) {
        source = g_new0(struct source, 1);
        source->lines = g_ptr_array_new();
        g_hash_table_insert(reading->by_path, (gpointer)path, source);
        read_source(reading, path, source);
    }
    return source;
}

static json_t *excerpt(const struct source *source, uint32_t line)
{
    uint32_t first = line > LINES_AROUND ? line - LINES_AROUND : 1;
    json_t *lines = json_array();
    for (uint32_t i = first; i <= MIN(line + LINES_AROUND, source->lines->len); i++) {
        g_autofree char *text = g_strndup(source->lines->pdata[i - 1], LONGEST_LINE);
        json_array_append_new(lines, json_text(g_strchomp(text)));
    }
    return json_pack("{so so sb}", "first", json_count(first), "lines", lines, "newer",
                     source->newer);
}

json_t *html_sources(struct html_stacks *finished)
{
    g_autoptr(GHashTable) by_path = g_hash_table_new_full(NULL, NULL, NULL, source_destroy);
    struct reading reading = {by_path, 0, finished->paths->profile->start_unix_ns};
    json_t *sources = json_object();
    for (uint32_t i = 0; i < finished->sites->len && json_object_size(sources) < MOST_SITES; i++) {
        const struct place *place = finished->sites->pdata[i];
        if (!place->file || !place->line)
            continue;
        const struct source *source = source_at(&reading, place->file);
        g_autofree char *id = g_strdup_printf("%u", html_stacks_place(finished, place));
        if (place->line <= source->lines->len)
            json_object_set_new(sources, id, excerpt(source, place->line));
    }
    return sources;
}

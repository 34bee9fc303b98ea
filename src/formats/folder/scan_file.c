#include "formats/folder/scan_file.h"

#include "base/cleanup.h"
#include "formats/folder/files.h"
#include "formats/heap/columns.h"
#include "formats/ledger/stacks.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define SCANS_MAGIC "HLSCANS2"

/* A record is the image, and then each of these and the strings, all with a size in front. */
static const enum heap_table_kind kinds[] = {HEAP_SCANS,   HEAP_LEAKS,        HEAP_POSSIBLE_HOLDS,
                                             HEAP_HOLDERS, HEAP_TYPED_BLOCKS, HEAP_LOOP_STEPS,
                                             HEAP_NOTES};

int scan_file_lock(int folder_fd, struct error *error)
{
    int fd = openat(folder_fd, FOLDER_SCANS, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0) {
        error_set(error, "cannot write to the recording: %s", strerror(errno));
        return -1;
    }
    /* If root scans another user's program, its supervisor must still read the result. */
    struct stat folder;
    if (fstat(folder_fd, &folder) == 0 && geteuid() == 0 && lseek(fd, 0, SEEK_END) == 0)
        (void)!fchown(fd, folder.st_uid, folder.st_gid);
    TEMP_FAILURE_RETRY(flock(fd, LOCK_EX));
    return fd;
}

static void append_number(GString *out, uint64_t number)
{
    number = GUINT64_TO_LE(number);
    g_string_append_len(out, (const char *)&number, sizeof number);
}

static void append_sized(GString *out, const GString *content)
{
    append_number(out, content->len);
    g_string_append_len(out, content->str, (gssize)content->len);
}

bool scan_file_append(int fd, uint64_t image, const struct profile *result, struct error *error)
{
    CLEANUP(heap_strings_deinit) struct heap_strings strings = {0};
    heap_strings_init(&strings);
    g_autoptr(GString) tables = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        const struct heap_table *table = &heap_tables[kinds[i]];
        const GArray *rows = heap_table_rows(result, kinds[i]);
        g_autoptr(GString) content =
            heap_columns_encode(table, rows->data + table->row_size, rows->len - 1, &strings);
        append_sized(tables, content);
    }
    off_t end = lseek(fd, 0, SEEK_END);
    g_autoptr(GString) record = g_string_new(end ? NULL : SCANS_MAGIC);
    append_number(record, image);
    append_number(record, sizeof(uint64_t) + strings.text->len + tables->len);
    append_sized(record, strings.text);
    g_string_append_len(record, tables->str, (gssize)tables->len);
    errno = ENOSPC;
    if (write(fd, record->str, record->len) == (ssize_t)record->len)
        return true;
    error_set(error, "cannot write to the recording: %s", strerror(errno));
    (void)!ftruncate(fd, end);
    return false;
}

void scan_file_forget(int folder_fd, GHashTable *images)
{
    if (faccessat(folder_fd, FOLDER_SCANS, F_OK, 0) != 0)
        return;
    CLEANUP(fd_close) int fd = scan_file_lock(folder_fd, &(struct error){{0}});
    struct reader file;
    g_autofree uint8_t *bytes = folder_file_load(folder_fd, FOLDER_SCANS, SCANS_MAGIC, &file);
    size_t unchanged = 0, end = FOLDER_MAGIC_SIZE;
    while (reader_left(&file)) {
        size_t start = file.offset;
        bool goes = g_hash_table_contains(images, GSIZE_TO_POINTER(reader_u64(&file)));
        reader_take(&file, reader_u64(&file));
        if (goes || file.failed) {
            unchanged = unchanged ? unchanged : end;
            continue;
        }
        memmove(bytes + end, bytes + start, file.offset - start);
        end += file.offset - start;
    }
    /* In place, since others wait for this file's lock. Cutting first leaves no stale bytes. */
    if (unchanged && ftruncate(fd, (off_t)unchanged) == 0)
        (void)!pwrite(fd, bytes + unchanged, end - unchanged, (off_t)unchanged);
}

GHashTable *scan_file_read(int folder_fd)
{
    GHashTable *results = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
    struct reader file;
    G_GNUC_UNUSED g_autofree uint8_t *bytes =
        folder_file_load(folder_fd, FOLDER_SCANS, SCANS_MAGIC, &file);
    while (reader_left(&file)) {
        uint64_t image = reader_u64(&file);
        struct reader record = reader_slice(&file, reader_u64(&file));
        if (!file.failed)
            g_hash_table_insert(results, GSIZE_TO_POINTER(image),
                                g_bytes_new(record.bytes, record.size));
    }
    return results;
}

/* The strings are interned in `profile`. */
static bool decode(GBytes *bytes, struct profile *result, struct profile *profile)
{
    struct reader record = reader_of(bytes), text = reader_slice(&record, reader_u64(&record));
    g_autoptr(GPtrArray) strings = heap_strings_read(&text, profile);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (!heap_columns_decode(&heap_tables[kinds[i]], reader_slice(&record, reader_u64(&record)),
                                 heap_table_rows(result, kinds[i]), SIZE_MAX, strings))
            return false;
    return true;
}

static struct site_id map_site(const GArray *site_ids, struct site_id site)
{
    return (struct site_id){id_map_get(site_ids, site.index)};
}

static void merge_holders(const struct profile *result, struct process_id process,
                          const GArray *site_ids, struct profile *profile)
{
    uint32_t base = profile->holders->len - 1;
    for (uint32_t i = 1; i < result->holders->len; i++) {
        struct holder holder = *profile_holder(result, i);
        holder.process = process;
        holder.parent = holder.parent && holder.parent < i ? base + holder.parent : 0;
        holder.site =
            map_site(site_ids, holder.kind == HOLDER_BLOCKS ? holder.site : (struct site_id){0});
        if (holder.kind > HOLDER_ANNOTATION || (holder.kind == HOLDER_BLOCKS && !holder.site.index))
            holder.kind = HOLDER_UNBOOKED;
        profile_add_holder(profile, holder);
    }
}

void scan_file_merge(GHashTable *results, uint64_t image, struct process_id process,
                     const GArray *site_ids, struct profile *profile)
{
    GBytes *bytes = g_hash_table_lookup(results, GSIZE_TO_POINTER(image));
    if (!bytes)
        return;
    CLEANUP(profile_deinit) struct profile result = {0};
    profile_init(&result);
    bool is_sound = decode(bytes, &result, profile);
    if (!is_sound || result.scans->len != 2) {
        const char *text = g_array_index(result.notes, struct note, result.notes->len - 1).text;
        profile_note(profile, process, false, "%s",
                     is_sound && text ? text : "The scan for leaks is damaged.")
            ->kind = NOTE_SCAN_FAILURE;
        return;
    }
    profile_scan(&result, 1)->process = process;
    profile_add_scan(profile, *profile_scan(&result, 1));
    for (uint32_t i = 1; i < result.leaks->len; i++) {
        struct leak leak = *profile_leak(&result, i);
        leak.site = map_site(site_ids, leak.site);
        leak.through = map_site(site_ids, leak.through);
        if (leak.site.index)
            profile_add_leak(profile, leak);
    }
    for (uint32_t i = 1; i < result.possible_holds->len; i++) {
        struct possible_hold hold = *profile_possible_hold(&result, i);
        hold.site = map_site(site_ids, hold.site);
        if (hold.site.index && hold.reason <= POSSIBLY_TAGGED)
            profile_add_possible_hold(profile, hold);
    }
    for (uint32_t i = 1; i < result.typed_blocks->len; i++) {
        struct typed_blocks row = *profile_typed_blocks(&result, i);
        row.site = map_site(site_ids, row.site);
        if (row.site.index && row.type)
            profile_add_typed_blocks(profile, row);
    }
    for (uint32_t i = 1; i < result.loop_steps->len; i++) {
        struct loop_step step = *profile_loop_step(&result, i);
        step.loop = map_site(site_ids, step.loop);
        step.site = map_site(site_ids, step.site);
        if (step.loop.index && step.site.index)
            profile_add_loop_step(profile, step);
    }
    merge_holders(&result, process, site_ids, profile);
}

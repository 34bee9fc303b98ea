#include "analysis/suppressions.h"

#include "analysis/lsan_names.h"
#include "base/text.h"
#include "profile/leaks.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { LARGEST_FILE = 1 << 20 };

/* The runtimes keep these blocks for good, by pointers that a scan may not be able to see. */
static const char built_in[] = "^_dl_allocate_tls\n"
                               "^allocate_dtv$\n"
                               "^_dl_resize_dtv$\n"
                               "^tls_get_addr_tail$\n"
                               "^__tls_get_addr$\n"
                               "^__cxa_thread_atexit_impl$\n"
                               "^_GLOBAL__sub_I_eh_alloc.cc$\n";

/* Returns UTF-8, or NULL if the bytes are no text. */
static char *decode(const char *bytes, size_t size)
{
    if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0))
        return g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", NULL, NULL, NULL);
    return memchr(bytes, 0, size) ? NULL : g_strndup(bytes, size);
}

static char *read_text(const char *path, struct error *error)
{
    g_autofree char *bytes = g_malloc(LARGEST_FILE + 1);
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(bytes, 1, LARGEST_FILE + 1, file) : 0;
    int cause = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    char *text = cause || size > LARGEST_FILE ? NULL : decode(bytes, size);
    if (cause)
        error_set(error, "%s: cannot read: %s", path, strerror(cause));
    else if (!text)
        error_set(error, "%s: not a suppression file: %s", path,
                  size > LARGEST_FILE ? "it is larger than 1 MiB" : "it is not text");
    return text;
}

/* Returns what is wrong with a trimmed line, or NULL. */
static const char *add_line(GString *patterns, char *line)
{
    if (!*line || *line == '#')
        return NULL;
    if (*line == '{')
        return "this is Valgrind's format; write one leak:PATTERN a line";
    char *colon = strchr(line, ':');
    if (colon)
        *colon = '\0';
    if (!colon || g_ascii_strcasecmp(g_strchomp(line), "leak") != 0)
        return "expected leak:PATTERN, or # before a comment";
    char *pattern = colon + 1;
    for (char *mark = strchr(pattern, '#'); mark; mark = strchr(mark + 1, '#'))
        if (g_ascii_isspace(mark[-1]))
            *mark = '\0';
    if (!*g_strstrip(pattern))
        return "the pattern after leak: is empty";
    g_string_append_printf(patterns, "%s\n", pattern);
    return NULL;
}

bool suppressions_read(struct suppressions *suppressions, const char *path, struct error *error)
{
    g_autofree char *text = read_text(path, error);
    if (!text)
        return false;
    if (!suppressions->patterns)
        suppressions->patterns = g_string_new(NULL);
    /* No-break spaces come with pasted text, and joined files have a byte-order mark each. */
    g_autofree char *spaced = text_replace(text, "\xc2\xa0", " ");
    g_autofree char *lines = text_replace(spaced, "\xef\xbb\xbf", "");
    char *rest = lines;
    for (unsigned number = 1; *rest; number++) {
        size_t length = strcspn(rest, "\r\n");
        g_autofree char *line = g_strndup(rest, length);
        rest += length + (rest[length] != '\0') + (strncmp(rest + length, "\r\n", 2) == 0);
        const char *fault = add_line(suppressions->patterns, g_strstrip(line));
        if (fault)
            return error_set(error, "%s:%u: %s", path, number, fault);
    }
    return true;
}

void suppressions_deinit(struct suppressions *suppressions)
{
    if (suppressions->patterns)
        g_string_free(g_steal_pointer(&suppressions->patterns), TRUE);
}

/* Not a glob: `?` and brackets are themselves, as they must be in C++ names. */
static bool matches(const char *pattern, const char *text)
{
    bool tied = *pattern == '^';
    for (pattern += tied; text; tied = false) {
        size_t length = strcspn(pattern, "*$"), left = strlen(text);
        if (pattern[length] == '$')
            return (tied ? left == length : left >= length) &&
                   memcmp(text + left - length, pattern, length) == 0;
        const char *found = memmem(text, tied ? MIN(left, length) : left, pattern, length);
        if (found && !pattern[length])
            return true;
        text = found ? found + length : NULL;
        pattern += length + 1;
    }
    return false;
}

struct matcher {
    const struct profile *profile;
    char **patterns;
    GPtrArray *respelt; /* For each pattern. */
    /* By id: the first matching pattern's index plus one, or NO_MATCH. Zero until known. */
    uint32_t *frames, *stacks;
};

#define NO_MATCH UINT32_MAX

static uint32_t match_names(const struct matcher *matcher, const GPtrArray *names)
{
    for (uint32_t i = 0; matcher->patterns[i]; i++) {
        const char *pattern = matcher->patterns[i], *respelt = matcher->respelt->pdata[i];
        bool differs = !g_str_equal(pattern, respelt);
        for (guint k = 0; *pattern && k < names->len; k++)
            if (matches(pattern, names->pdata[k]) ||
                (differs && *respelt && matches(respelt, names->pdata[k])))
                return i + 1;
    }
    return NO_MATCH;
}

static uint32_t match_frame(struct matcher *matcher, struct frame_id id)
{
    /* A pattern such as "frame" would hide leaks by the marker's name. */
    if (profile_is_cut_marker(matcher->profile, id))
        return NO_MATCH;
    if (!matcher->frames[id.index]) {
        g_autoptr(GPtrArray) names =
            lsan_names_of_frame(matcher->profile, profile_frame(matcher->profile, id));
        matcher->frames[id.index] = match_names(matcher, names);
    }
    return matcher->frames[id.index];
}

static uint32_t match_stack(struct matcher *matcher, struct stack_id leaf)
{
    const struct profile *profile = matcher->profile;
    struct stack_id end = leaf;
    while (!matcher->stacks[end.index]) {
        uint32_t match = match_frame(matcher, profile_stack(profile, end)->frame);
        if (match == NO_MATCH)
            end = profile_stack(profile, end)->caller;
        else
            matcher->stacks[end.index] = match;
    }
    for (; leaf.index != end.index; leaf = profile_stack(profile, leaf)->caller)
        matcher->stacks[leaf.index] = matcher->stacks[end.index];
    return matcher->stacks[end.index];
}

static const char *match_site(struct matcher *matcher, struct site_id id)
{
    const struct site *site = profile_site(matcher->profile, id);
    uint32_t match = match_stack(matcher, site->stack);
    if (match == NO_MATCH) {
        g_autoptr(GPtrArray) names = lsan_names_of_call(site->call);
        match = match_names(matcher, names);
    }
    return match == NO_MATCH ? NULL : matcher->patterns[match - 1];
}

/* A program's own suppressions come as it wrote them, with "leak:" and comments. */
static void add_recorded(GString *patterns, const char *recorded)
{
    g_auto(GStrv) lines = g_strsplit_set(recorded, "\r\n", -1);
    for (char **line = lines; *line; line++) {
        const char *text = g_strstrip(*line);
        bool has_prefix =
            g_str_has_prefix(text, "leak:") && strspn(text + strlen("leak"), ":") != 2;
        if (has_prefix || *text == '#')
            add_line(patterns, *line);
        else
            g_string_append_printf(patterns, "%s\n", text);
    }
}

static struct matcher *matcher_create(const struct suppressions *suppressions,
                                      const struct profile *profile, const char *recorded)
{
    g_autoptr(GString) all =
        g_string_new(suppressions->patterns ? suppressions->patterns->str : "");
    g_string_append(all, suppressions->no_built_in ? "" : built_in);
    add_recorded(all, recorded);
    struct matcher *matcher = g_new(struct matcher, 1);
    *matcher = (struct matcher){
        profile, g_strsplit(all->str, "\n", -1), g_ptr_array_new_with_free_func(g_free),
        g_new0(uint32_t, profile->frames->len), g_new0(uint32_t, profile->stacks->len)};
    matcher->stacks[0] = NO_MATCH;
    for (char **pattern = matcher->patterns; *pattern; pattern++)
        g_ptr_array_add(matcher->respelt, lsan_names_respell(*pattern));
    return matcher;
}

static void matcher_destroy(gpointer data)
{
    struct matcher *matcher = data;
    g_strfreev(matcher->patterns);
    g_ptr_array_unref(matcher->respelt);
    g_free(matcher->frames);
    g_free(matcher->stacks);
    g_free(matcher);
}

void suppressions_apply(const struct suppressions *suppressions, struct profile *profile)
{
    if (profile->leaks->len <= 1)
        return;
    g_autofree const char **by_process = g_new0(const char *, profile->processes->len);
    for (uint32_t i = 1; i < profile->scans->len; i++) {
        const struct scan *scan = profile_scan(profile, i);
        by_process[scan->process.index] = scan->suppressions;
    }
    /* By the recorded patterns, which are interned and which most processes share. */
    g_autoptr(GHashTable) matchers = g_hash_table_new_full(NULL, NULL, NULL, matcher_destroy);
    for (uint32_t i = 1; i < profile->leaks->len; i++) {
        struct leak *leak = profile_leak(profile, i);
        const char *recorded = by_process[profile_site(profile, leak->site)->process.index];
        struct matcher *matcher = g_hash_table_lookup(matchers, recorded);
        if (!matcher) {
            matcher = matcher_create(suppressions, profile, recorded ? recorded : "");
            g_hash_table_insert(matchers, (char *)recorded, matcher);
        }
        const char *pattern = match_site(matcher, leak->site);
        if (!pattern && leak->through.index)
            pattern = match_site(matcher, leak->through);
        leak->suppression = profile_intern(profile, pattern);
    }
    leaks_book(profile);
}

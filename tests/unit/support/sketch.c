#include "sketch.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

struct process_id sketch_process(struct profile *profile, struct process_id parent,
                                 enum process_origin origin, const char *command)
{
    struct process process = {.pid = 99 + profile->processes->len,
                              .parent = parent,
                              .origin = origin,
                              .executable = profile_intern(profile, command),
                              .command = profile_intern(profile, command),
                              .ending = ENDING_EXITED};
    if (origin == ORIGIN_EXEC) {
        process.pid = profile_process(profile, parent)->pid;
        profile_process(profile, parent)->ending = ENDING_REPLACED;
    }
    return profile_add_process(profile, process);
}

int sketch_setup(void **state)
{
    struct profile *profile = *state = g_new(struct profile, 1);
    profile_init(profile);
    profile->command = profile_intern(profile, "./app");
    sketch_process(profile, (struct process_id){0}, ORIGIN_STARTED, "./app");
    g_unsetenv("COLUMNS");
    return 0;
}

int sketch_teardown(void **state)
{
    profile_deinit(*state);
    g_free(*state);
    return 0;
}

static struct module_id module_named(struct profile *profile, const char *path)
{
    path = profile_intern(profile, path);
    for (struct module_id id = {1}; id.index < profile->modules->len; id.index++)
        if (profile_module(profile, id)->path == path)
            return id;
    return profile_add_module(profile, (struct module){.path = path, .symbols = SYMBOLS_STRIPPED});
}

static void add_location(struct profile *profile, char *text)
{
    struct location location = {0};
    char *at = strchr(text, '@');
    if (at) {
        char *colon = strrchr(at, ':');
        *at = *colon = '\0';
        location.file = profile_intern(profile, at + 1);
        location.line = (uint32_t)strtoul(colon + 1, NULL, 10);
    }
    location.function = profile_intern(profile, text);
    profile_add_location(profile, location);
}

/* The first of `words` is a frame, and the others were inlined into it. */
static struct frame_id add_frame(struct profile *profile, char **words, uint32_t count)
{
    char *name = words[0];
    char *mark = strchr(name, '!');
    if (mark)
        *mark = '\0';
    struct frame frame = {.module = module_named(profile, mark ? name : "/bin/app"),
                          .address = 0x1000 + profile->frames->len,
                          .first_location = profile->locations->len};
    name = mark ? mark + 1 : name;
    frame.location_count = strcmp(name, "?") == 0 ? 0 : count;
    for (uint32_t i = frame.location_count; i-- > 0;)
        add_location(profile, i ? words[i] + 1 : name);
    return profile_add_frame(profile, frame);
}

struct stack_id sketch_stack(struct profile *profile, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, "|", -1);
    struct stack_id stack = {0};
    for (char **word = words; *word;) {
        uint32_t count = 1;
        while (word[count] && word[count][0] == '+')
            count++;
        stack = profile_add_stack(profile, (struct stack){stack, add_frame(profile, word, count)});
        word += count;
    }
    return stack;
}

struct site *sketch_site(struct profile *profile, const char *stack, uint64_t bytes)
{
    struct site site = {.process = {1},
                        .stack = sketch_stack(profile, stack),
                        .thread = profile_intern(profile, "app"),
                        .call = profile_intern(profile, "malloc"),
                        .main_thread = true,
                        .account = {.allocations = 1,
                                    .allocated = bytes,
                                    .live = bytes,
                                    .live_blocks = 1,
                                    .peak = bytes,
                                    .peak_blocks = 1}};
    return profile_site(profile, profile_add_site(profile, site));
}

struct window sketch_window(const struct profile *profile, uint64_t from_ns, uint64_t to_ns)
{
    struct window window = {0};
    assert_true(window_init(&window, profile, from_ns, to_ns, WINDOW_EVERYTHING, "made",
                            &(struct error){{0}}));
    return window;
}

char *sketch_report(void (*format)(const struct report_options *, FILE *),
                    const struct profile *profile, struct report_options options)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    options.selection.profile = profile;
    format(&options, out);
    assert_int_equal(fclose(out), 0);

    GString *squeezed = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        if (text[i] != ' ' || text[i + 1] != ' ')
            g_string_append_c(squeezed, text[i]);
    free(text);
    return g_string_free(squeezed, FALSE);
}

void assert_has(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("no \"%s\" in:\n%s", part, text);
}

void assert_lacks(const char *text, const char *part)
{
    if (strstr(text, part))
        fail_msg("\"%s\" in:\n%s", part, text);
}

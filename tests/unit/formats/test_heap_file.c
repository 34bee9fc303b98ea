#include "base/cleanup.h"
#include "formats/heap/container.h"
#include "formats/heap/file.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/resource.h>
#include <zstd.h>

#include <cmocka.h>

#define FIXTURE TESTS_DIR "/fixtures/v1.heap"
#define PROFILE(name)                                                                              \
    CLEANUP(profile_deinit) struct profile name = {0};                                             \
    profile_init(&(name))

static uint32_t below(GRand *random, uint32_t end)
{
    return (uint32_t)g_rand_int_range(random, 0, (gint32)end);
}

static uint32_t any_id(GRand *random, const GArray *table)
{
    return 1 + below(random, table->len - 1);
}

/* Every length of varint is as likely, and so are values that make a delta wrap. */
static uint64_t any_number(GRand *random)
{
    uint64_t value = ((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) >> below(random, 64);
    return below(random, 8) ? value : ~value;
}

static const char *any_text(GRand *random, struct profile *profile)
{
    char text[40] = {0};
    for (uint32_t i = below(random, 2) ? below(random, sizeof text) : 0; i > 0; i--)
        text[i - 1] = (char)(1 + below(random, 255));
    return profile_intern(profile, text);
}

static const char *text_or_null(GRand *random, struct profile *profile)
{
    return below(random, 4) ? any_text(random, profile) : NULL;
}

static void add_random_module(GRand *random, struct profile *profile)
{
    g_autofree char *build_id = g_strdup_printf("%08x", g_rand_int(random));
    profile_add_module(profile,
                       (struct module){any_text(random, profile),
                                       below(random, 2) ? profile_intern(profile, build_id) : NULL,
                                       any_number(random), any_number(random), any_number(random),
                                       any_number(random), below(random, 2), below(random, 2),
                                       below(random, SYMBOLS_LINES + 1), any_number(random),
                                       any_number(random), .code_offset = any_number(random)});
}

static void add_random_location(GRand *random, struct profile *profile)
{
    profile_add_location(profile,
                         (struct location){any_text(random, profile), text_or_null(random, profile),
                                           (uint32_t)any_number(random), g_rand_boolean(random)});
}

/* Frames share locations and leave some unused, as they may after symbols are looked up again. */
static void add_random_frame(GRand *random, struct profile *profile)
{
    struct frame frame = {
        {below(random, profile->modules->len)}, false, any_number(random),
        any_id(random, profile->locations),     1,     text_or_null(random, profile)};
    frame.python = !frame.module.index && below(random, 2);
    if (frame.module.index)
        frame.location_count =
            below(random, MIN(5, profile->locations->len - frame.first_location + 1));
    profile_add_frame(profile, frame);
}

static void add_random_stack(GRand *random, struct profile *profile)
{
    profile_add_stack(profile, (struct stack){{below(random, profile->stacks->len)},
                                              {any_id(random, profile->frames)}});
}

static void add_random_process(GRand *random, struct profile *profile)
{
    profile_add_process(profile, (struct process){g_rand_int(random),
                                                  {below(random, profile->processes->len)},
                                                  below(random, ORIGIN_EXEC + 1),
                                                  text_or_null(random, profile),
                                                  text_or_null(random, profile),
                                                  text_or_null(random, profile),
                                                  below(random, ENDING_REPLACED + 1),
                                                  g_rand_int(random),
                                                  any_number(random),
                                                  any_number(random),
                                                  any_number(random),
                                                  any_number(random),
                                                  any_number(random),
                                                  g_rand_boolean(random),
                                                  g_rand_boolean(random),
                                                  .built_in = text_or_null(random, profile)});
}

static void add_random_site(GRand *random, struct profile *profile)
{
    struct account account = {any_number(random), any_number(random), any_number(random),
                              any_number(random), any_number(random), any_number(random),
                              any_number(random), .leaked = 0};
    profile_add_site(profile, (struct site){{any_id(random, profile->processes)},
                                            {below(random, profile->stacks->len)},
                                            text_or_null(random, profile),
                                            any_text(random, profile),
                                            below(random, 2),
                                            below(random, SPACE_COUNT),
                                            account});
}

static void add_random_tick(GRand *random, struct profile *profile)
{
    struct tick tick = {any_number(random),    any_number(random), any_number(random),
                        any_number(random),    any_number(random), any_number(random),
                        profile->samples->len, below(random, 4)};
    for (uint32_t i = below(random, 2); i < tick.sample_count + 1; i++)
        profile_add_sample(profile,
                           (struct sample){{any_id(random, profile->sites)}, any_number(random)});
    profile_add_tick(profile, tick);
}

static void add_random_history_row(GRand *random, struct profile *profile)
{
    struct site_id site = {any_id(random, profile->sites)};
    profile_add_history_row(profile, (struct history_row){profile_site(profile, site)->process,
                                                          {below(random, 3) ? site.index : 0},
                                                          {any_number(random)}});
}

static void add_random_note(GRand *random, struct profile *profile)
{
    profile_note(profile, (struct process_id){below(random, profile->processes->len)},
                 below(random, 2), "%s", any_text(random, profile));
}

static void add_random_types(GRand *random, struct profile *profile)
{
    struct site_id site = {any_id(random, profile->sites)},
                   other = {any_id(random, profile->sites)};
    const char *type = text_or_null(random, profile), *member = text_or_null(random, profile);
    struct amount live = {any_number(random), any_number(random)};
    struct amount leaked = {any_number(random), any_number(random)};
    profile_add_typed_blocks(profile,
                             (struct typed_blocks){site, any_text(random, profile), live, leaked});
    profile_add_loop_step(profile, (struct loop_step){site, other, type, member, below(random, 2)});
    struct process_id process = profile_site(profile, site)->process;
    uint32_t root = profile_add_holder(profile, (struct holder){process, .kind = HOLDER_GLOBAL});
    profile_add_holder(profile, (struct holder){process, root, HOLDER_BLOCKS, .site = site,
                                                .type = type, .member = member});
}

static void fill_randomly(struct profile *profile, uint32_t seed, uint32_t most_rows)
{
    static void (*const adders[])(GRand *, struct profile *) = {
        add_random_module,      add_random_location, add_random_frame, add_random_stack,
        add_random_process,     add_random_site,     add_random_tick,  add_random_note,
        add_random_history_row, add_random_types,
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    profile->command = text_or_null(random, profile);
    profile->start_unix_ns = any_number(random);
    profile->duration_ns = any_number(random);
    for (size_t i = 0; i < G_N_ELEMENTS(adders); i++)
        for (uint32_t rows = 1 + below(random, most_rows); rows > 0; rows--)
            adders[i](random, profile);
}

static const char *shown(const char *text)
{
    return text ? text : "(none)";
}

#define U64 " %" G_GUINT64_FORMAT

static void describe_code(GString *out, const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->modules->len; i++) {
        const struct module *m = profile_module(profile, (struct module_id){i});
        g_string_append_printf(out, "module %s %s" U64 U64 U64 U64 " %d %d\n", m->path,
                               shown(m->build_id), m->modified_ns, m->bias, m->start, m->end,
                               m->generated, m->symbols);
        if (m->code_start || m->code_end || m->code_offset)
            g_string_append_printf(out, "code" U64 U64 U64 "\n", m->code_start, m->code_end,
                                   m->code_offset);
        g_string_append(out, m->interpreter ? "interpreter\n" : "");
    }
    for (uint32_t i = 1; i < profile->frames->len; i++) {
        const struct frame *f = profile_frame(profile, (struct frame_id){i});
        g_string_append_printf(out, "frame %u" U64 "%s\n", f->module.index, f->address,
                               f->aliases ? f->aliases : "");
        g_string_append(out, f->python ? "python\n" : "");
        for (uint32_t j = 0; j < f->location_count; j++) {
            const struct location *l = profile_location(profile, f->first_location + j);
            g_string_append_printf(out, "  %s %s:%u%s\n", shown(l->function), shown(l->file),
                                   l->line, l->returns_no_block ? " no block" : "");
        }
    }
    for (uint32_t i = 1; i < profile->stacks->len; i++) {
        const struct stack *s = profile_stack(profile, (struct stack_id){i});
        g_string_append_printf(out, "stack %u %u\n", s->caller.index, s->frame.index);
    }
}

static void describe_accounts(GString *out, const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->processes->len; i++) {
        const struct process *p = profile_process(profile, (struct process_id){i});
        g_string_append_printf(out, "process %u %u %d %s %s %s %d %u" U64 U64 U64 U64 U64 "\n",
                               p->pid, p->parent.index, p->origin, shown(p->executable),
                               shown(p->command), shown(p->allocator), p->ending, p->ending_code,
                               p->start_ns, p->end_ns, p->peak_ns, p->peak_margin, p->threads);
        if (p->built_in)
            g_string_append_printf(out, "built in %s\n", p->built_in);
    }
    for (uint32_t i = 1; i < profile->sites->len; i++) {
        const struct site *s = profile_site(profile, (struct site_id){i});
        const struct account *a = &s->account;
        g_string_append_printf(out, "site %u %u %s %s %d %d" U64 U64 U64 U64 U64 U64 U64 "\n",
                               s->process.index, s->stack.index, shown(s->thread), s->call,
                               s->main_thread, s->space, a->allocations, a->allocated, a->temporary,
                               a->live, a->live_blocks, a->peak, a->peak_blocks);
    }
}

static void describe_timeline(GString *out, const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->history->len; i++) {
        const struct history_row *row = profile_history_row(profile, i);
        g_string_append_printf(out, "history %u %u" U64 "\n", row->process.index, row->site.index,
                               row->change);
    }
    for (uint32_t i = 1; i < profile->ticks->len; i++) {
        const struct tick *t = profile_tick(profile, i);
        g_string_append_printf(out, "tick" U64 U64 U64 U64 U64 U64 "\n", t->elapsed_ns, t->heap,
                               t->mapped, t->resident, t->heap_high, t->allocations);
        for (uint32_t j = 0; j < t->sample_count; j++) {
            const struct sample *s = profile_sample(profile, t->first_sample + j);
            g_string_append_printf(out, "  %u" U64 "\n", s->site.index, s->live);
        }
    }
}

static void describe_types(GString *out, const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->typed_blocks->len; i++) {
        const struct typed_blocks *t = profile_typed_blocks(profile, i);
        g_string_append_printf(out, "type %u %s" U64 U64 U64 U64 "\n", t->site.index, t->type,
                               t->live.bytes, t->live.blocks, t->leaked.bytes, t->leaked.blocks);
    }
    for (uint32_t i = 1; i < profile->loop_steps->len; i++) {
        const struct loop_step *s = profile_loop_step(profile, i);
        g_string_append_printf(out, "loop %u %u %s %s %d\n", s->loop.index, s->site.index,
                               shown(s->type), shown(s->member), s->is_doubtful);
    }
    for (uint32_t i = 1; i < profile->holders->len; i++) {
        const struct holder *h = profile_holder(profile, i);
        g_string_append_printf(out, "holder %u %u %s %s\n", h->parent, h->site.index,
                               shown(h->type), shown(h->member));
    }
}

/* Every field, in the order of its struct, without the help of the format's schema. */
static char *describe(const struct profile *profile)
{
    GString *out = g_string_new(NULL);
    g_string_printf(out, "run %s" U64 U64 "\n", shown(profile->command), profile->start_unix_ns,
                    profile->duration_ns);
    describe_code(out, profile);
    describe_accounts(out, profile);
    describe_timeline(out, profile);
    describe_types(out, profile);
    for (uint32_t i = 1; i < profile->notes->len; i++) {
        const struct note *n = &g_array_index(profile->notes, struct note, i);
        g_string_append_printf(out, "note %u %d %s\n", n->process.index, n->partial, n->text);
    }
    return g_string_free(out, FALSE);
}

/* The description of the file's profile, or the error. */
static char *outcome(const void *bytes, size_t size)
{
    /* An exact copy lets ASan see a read past the end. */
    g_autoptr(GBytes) copy = g_bytes_new(bytes, size);
    PROFILE(profile);
    struct error error;
    if (!heap_file_parse(&profile, copy, "x.heap", &error))
        return g_strdup(error.message);
    return describe(&profile);
}

static char *outcome_of(GBytes *file)
{
    return outcome(g_bytes_get_data(file, NULL), g_bytes_get_size(file));
}

static void assert_refused(const void *bytes, size_t size, const char *cause)
{
    g_autofree char *message = outcome(bytes, size);
    if (!g_str_has_prefix(message, "x.heap: ") || !strstr(message, cause) || strchr(message, '\n'))
        fail_msg("expected \"%s\", got \"%s\"", cause, message);
}

static void assert_holds(GBytes *file, const struct profile *profile)
{
    g_autofree char *expected = describe(profile);
    g_autofree char *actual = outcome_of(file);
    assert_string_equal(actual, expected);
}

static void assert_round_trip(const struct profile *profile)
{
    struct error error;
    g_autoptr(GBytes) file = heap_file_encode(profile, "x.heap", &error);
    if (!file)
        fail_msg("%s", error.message);
    assert_holds(file, profile);
}

static GByteArray *load(const char *path)
{
    char *bytes = NULL;
    size_t size = 0;
    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    return g_byte_array_new_take((guint8 *)bytes, size);
}

static const char FIXTURE_VALUES[] =
    "run ./indexer 'my docs' 1700000000123456789 2500000000\n"
    "module /opt/app/indexer 0123abcd 0 93824992231424 93824992235520 93824992251904 0 5\n"
    "module /tmp/perf-41.map (none) 1600000000000000000 0 4096 8192 1 4\n"
    "frame 1 4660\n"
    "  main src/main.c:37\n"
    "frame 1 4400\n"
    "  xrealloc src/util.h:9\n"
    "  add_posting src/index.c:88\n"
    "frame 2 5000\n"
    "frame 0 0\n"
    "  [truncated] (none):0\n"
    "stack 0 1\n"
    "stack 1 2\n"
    "stack 0 4\n"
    "stack 3 3\n"
    "process 40 0 0 /opt/app/indexer ./indexer 'my docs' (none) 2 3 1000 2500000000 900000 0 1\n"
    "process 41 1 1 (none) (none) /usr/lib/libjemalloc.so.2 3 9 5000 7000 6000 512 4\n"
    "site 1 2 indexer realloc 1 0 1000 6000000000 600 5000000000 40 5500000000 50\n"
    "site 2 4 (none) mmap 0 1 2 8192 0 4096 1 8192 2\n"
    "site 2 0 worker malloc 0 0 3 96 1 32 1 64 2\n"
    "tick 1000000 5500000064 8192 5600000000 5500000100 900\n"
    "  1 5500000000\n"
    "  3 64\n"
    "tick 2000000 5000000000 0 5100000000 5500000064 1003\n"
    "  1 5000000000\n"
    "note 2 1 The disk was full.\n";

static void the_first_format_stays_readable(void **state)
{
    (void)state;
    g_autoptr(GByteArray) file = load(FIXTURE);
    g_autofree char *values = outcome(file->data, file->len);
    assert_string_equal(values, FIXTURE_VALUES);
}

static void any_profile_survives_a_round_trip(void **state)
{
    (void)state;
    PROFILE(empty);
    assert_round_trip(&empty);
    for (uint32_t seed = 0; seed < 200; seed++) {
        PROFILE(profile);
        fill_randomly(&profile, seed, seed % 10 ? 10 : 1000);
        assert_round_trip(&profile);
    }
}

static void a_file_cut_anywhere_is_called_truncated(void **state)
{
    (void)state;
    g_autoptr(GByteArray) file = load(FIXTURE);
    for (size_t size = 1; size < file->len; size++)
        assert_refused(file->data, size, "truncated");
}

static void no_flipped_bit_changes_a_figure(void **state)
{
    (void)state;
    g_autoptr(GByteArray) file = load(FIXTURE);
    for (size_t bit = 0; bit < (size_t)file->len * 8; bit++) {
        file->data[bit / 8] ^= 1 << bit % 8;
        g_autofree char *values = outcome(file->data, file->len);
        /* A zstd frame has a few bits that mean nothing. */
        if (!g_str_has_prefix(values, "x.heap: "))
            assert_string_equal(values, FIXTURE_VALUES);
        file->data[bit / 8] ^= 1 << bit % 8;
    }
}

static void each_kind_of_wrong_file_is_named(void **state)
{
    (void)state;
    assert_refused("", 0, "the file is empty");
    assert_refused("#", 1, "not a heapledger recording");
    assert_refused("\x89PNG\r\n\x1a\n\0\0\0\rIHDR", 16, "not a heapledger recording");
    assert_refused("\x89HEAP\n\x1a\1\0\0\0", 11, "copied as text");
    assert_refused("\x89HEAP\r\n\x1a\2\0\0\0", 12, "newer heapledger (format 2");

    g_autoptr(GByteArray) file = load(FIXTURE);
    g_byte_array_append(file, (const guint8 *)"\n", 1);
    assert_refused(file->data, file->len, "other data follows");
}

/* The fixture, with `stored` (which is taken, and may be NULL) in place of the section `tag`. */
static GBytes *fixture_with(const char *tag, bool required, GBytes *stored)
{
    g_autoptr(GByteArray) file = load(FIXTURE);
    struct error error;
    g_autoptr(GBytes) bytes = g_bytes_new(file->data, file->len);
    g_autoptr(GArray) sections = heap_container_split(bytes, FIXTURE, &error);
    for (guint i = 0; i < sections->len; i++)
        if (g_str_equal(g_array_index(sections, struct heap_section, i).tag, tag))
            g_array_remove_index(sections, i);
    struct heap_section section = {.required = required, .stored = stored};
    g_strlcpy(section.tag, tag, sizeof section.tag);
    if (stored)
        g_array_prepend_val(sections, section);
    return heap_container_join(sections);
}

static void assert_section_refused(const char *tag, GBytes *stored, const char *cause)
{
    g_autoptr(GBytes) file = fixture_with(tag, true, stored);
    assert_refused(g_bytes_get_data(file, NULL), g_bytes_get_size(file), cause);
}

#define CONTENT(literal) heap_compress(literal, sizeof(literal) - 1)

static void later_sections_and_columns_are_skipped_unless_required(void **state)
{
    (void)state;
    g_autoptr(GBytes) optional = fixture_with("NEWS", false, g_bytes_new("not unpacked", 12));
    g_autofree char *values = outcome_of(optional);
    assert_string_equal(values, FIXTURE_VALUES);

    g_autoptr(GBytes) wider = fixture_with("STAK", true, CONTENT("\4\4\1\1\3\1\4\2\2\4\1\2ab"));
    g_autofree char *wider_values = outcome_of(wider);
    assert_string_equal(wider_values, FIXTURE_VALUES);

    assert_section_refused("NEWS", CONTENT("x"), "does not know its NEWS section");
    assert_section_refused("\x1b[2J", CONTENT("x"), "does not know its ??2J section");
}

static void malformed_sections_are_refused(void **state)
{
    (void)state;
    assert_section_refused("SITE", NULL, "SITE section is missing");
    assert_section_refused("STRS", CONTENT("no end"), "STRS section is malformed");
    assert_section_refused("STRS", CONTENT("too few\0"), "section is malformed");
    assert_section_refused("INFO", CONTENT("\2\2\0\0\2\0\0\2\0\0"), "INFO section is malformed");
    /* Four billion rows in two bytes; a byte left over; a bool of two; an id past 32 bits; a
     * number past 64. */
    assert_section_refused("STAK", CONTENT("\xff\xff\xff\xff\x0f\1\1\1\2"), "malformed");
    assert_section_refused("STAK", CONTENT("\1\2\1\1\1\2"), "malformed");
    assert_section_refused("NOTE", CONTENT("\1\1\0\1\2\1\1"), "malformed");
    assert_section_refused("NOTE", CONTENT("\1\5\x80\x80\x80\x80\x10\1\0\1\1"), "malformed");
    assert_section_refused(
        "INFO", CONTENT("\1\1\0\1\0\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02"), "malformed");
    assert_section_refused("STAK", CONTENT("\1\1\0\1\2"), "a stack comes before its caller");
    assert_section_refused("LOCS", CONTENT("\0\0\0\0"), "frames and locations do not match");
    assert_section_refused("SAMP", CONTENT("\0\0\0"), "ticks and samples do not match");
    assert_section_refused("SAMP", CONTENT("\3\3\2\2\x7e\3\0\0\0"), "names a missing site");
}

static void a_small_file_cannot_unpack_to_a_large_one(void **state)
{
    (void)state;
    enum { SIZE = 1 << 20 };
    g_autofree char *zeros = g_malloc0(SIZE);
    g_autoptr(GBytes) padded = heap_compress(zeros, SIZE);
    g_autoptr(GBytes) content = heap_decompress(padded);
    assert_int_equal(g_bytes_get_size(content), SIZE);

    size_t frame_size =
        ZSTD_findFrameCompressedSize(g_bytes_get_data(padded, NULL), g_bytes_get_size(padded));
    assert_section_refused("STRS", g_bytes_new_from_bytes(padded, 0, frame_size), "corrupt");
}

static void fill_from_fixture(struct profile *profile)
{
    g_autoptr(GByteArray) file = load(FIXTURE);
    struct error error;
    g_autoptr(GBytes) bytes = g_bytes_new(file->data, file->len);
    assert_true(heap_file_parse(profile, bytes, FIXTURE, &error));
}

static void assert_not_saved(const struct profile *profile, const char *cause)
{
    struct error error = {0};
    assert_null(heap_file_encode(profile, "x.heap", &error));
    if (!strstr(error.message, cause))
        fail_msg("expected \"%s\", got \"%s\"", cause, error.message);
}

/* Breaks one field of the first row of one of the fixture's tables. */
#define ASSERT_FAULT(row, table, field, value, cause)                                              \
    do {                                                                                           \
        struct row *first = &g_array_index(profile.table, struct row, 1);                          \
        struct row original = *first;                                                              \
        first->field = value;                                                                      \
        assert_not_saved(&profile, cause);                                                         \
        *first = original;                                                                         \
    } while (0)

static void each_promise_of_the_profile_is_checked(void **state)
{
    (void)state;
    PROFILE(profile);
    fill_from_fixture(&profile);
    ASSERT_FAULT(module, modules, path, NULL, "no path");
    ASSERT_FAULT(module, modules, build_id, "../../x", "build id");
    ASSERT_FAULT(module, modules, symbols, SYMBOLS_LINES + 1, "kind of symbols");
    ASSERT_FAULT(frame, frames, module.index, 3, "missing module");
    ASSERT_FAULT(frame, frames, location_count, 5, "missing locations");
    ASSERT_FAULT(stack, stacks, caller.index, 1, "before its caller");
    ASSERT_FAULT(stack, stacks, frame.index, 0, "missing frame");
    ASSERT_FAULT(stack, stacks, frame.index, 5, "missing frame");
    ASSERT_FAULT(process, processes, parent.index, 1, "before its parent");
    ASSERT_FAULT(process, processes, origin, ORIGIN_EXEC + 1, "origin");
    ASSERT_FAULT(process, processes, ending, ENDING_REPLACED + 1, "ending");
    ASSERT_FAULT(site, sites, process.index, 0, "missing process");
    ASSERT_FAULT(site, sites, stack.index, 5, "missing stack");
    ASSERT_FAULT(site, sites, call, NULL, "kind of allocation");
    ASSERT_FAULT(site, sites, space, SPACE_COUNT, "kind of allocation");
    ASSERT_FAULT(tick, ticks, first_sample, 3, "missing samples");
    ASSERT_FAULT(sample, samples, site.index, 4, "missing site");
    profile_add_history_row(&profile, (struct history_row){.process = {1}, .site = {1}});
    ASSERT_FAULT(history_row, history, process.index, 0, "a history names");
    ASSERT_FAULT(history_row, history, process.index, 2, "a history names");
    ASSERT_FAULT(history_row, history, site.index, 4, "a history names");
    ASSERT_FAULT(note, notes, process.index, 3, "missing process");
    ASSERT_FAULT(note, notes, text, NULL, "no text");
    assert_round_trip(&profile);
    profile_add_frame(&profile, (struct frame){0});
    assert_not_saved(&profile, "neither a module nor a name");
}

static void assert_depth_limit(uint32_t locations_per_frame, uint32_t limit)
{
    PROFILE(profile);
    struct module_id module =
        profile_add_module(&profile, (struct module){.path = profile_intern(&profile, "a")});
    g_array_set_size(profile.locations, locations_per_frame + 1);
    struct stack stack = {
        .frame = profile_add_frame(&profile,
                                   (struct frame){module, false, 1, 1, locations_per_frame, NULL})};
    for (uint32_t i = 0; i < limit; i++)
        stack.caller = profile_add_stack(&profile, stack);
    assert_round_trip(&profile);
    profile_add_stack(&profile, stack);
    assert_not_saved(&profile, "too deep");
}

static void stacks_may_reach_the_depth_limits_but_not_pass_them(void **state)
{
    (void)state;
    assert_depth_limit(1, PROFILE_MAX_DEPTH);
    assert_depth_limit(1024, PROFILE_MAX_STACK_LOCATIONS / 1024);
}

static int enter_scratch(void **state)
{
    *state = g_dir_make_tmp("heapledger-test-XXXXXX", NULL);
    return *state ? chdir(*state) : -1;
}

/* Fails if a temporary file was left behind. */
static int leave_scratch(void **state)
{
    g_autofree char *folder = *state;
    g_remove("x.heap");
    g_remove("link.heap");
    return chdir("/") || g_rmdir(folder);
}

static void assert_saved(const struct profile *profile)
{
    g_autoptr(GBytes) file = g_byte_array_free_to_bytes(load("x.heap"));
    assert_holds(file, profile);
}

static void a_written_file_is_private_and_links_are_followed(void **state)
{
    (void)state;
    PROFILE(profile);
    struct error error;
    umask(0);
    assert_true(heap_file_write(&profile, "x.heap", &error));
    struct stat status;
    assert_int_equal(stat("x.heap", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);

    assert_int_equal(symlink("x.heap", "link.heap"), 0);
    fill_from_fixture(&profile);
    assert_true(heap_file_write(&profile, "link.heap", &error));
    assert_saved(&profile);
}

static void a_failed_write_leaves_the_old_file_alone(void **state)
{
    (void)state;
    PROFILE(old);
    fill_from_fixture(&old);
    struct error error;
    assert_true(heap_file_write(&old, "x.heap", &error));

    /* The limit fails a write half-way, as a full disk does. */
    PROFILE(large);
    fill_randomly(&large, 1, 1000);
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, usual.rlim_max}), 0);
    bool written = heap_file_write(&large, "x.heap", &error);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);

    assert_false(written);
    assert_string_equal(error.message, "x.heap: cannot write: File too large");
    assert_saved(&old);
}

static void an_unfit_path_is_named_with_the_cause(void **state)
{
    (void)state;
    PROFILE(profile);
    struct error error;
    assert_false(heap_file_write(&profile, "no/x.heap", &error));
    assert_string_equal(error.message, "no/x.heap: cannot write: No such file or directory");
    assert_int_equal(mkfifo("x.heap", 0600), 0);
    assert_false(heap_file_write(&profile, "x.heap", &error));
    assert_string_equal(error.message, "x.heap: cannot write: not a regular file");
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_format_stays_readable),
        cmocka_unit_test(any_profile_survives_a_round_trip),
        cmocka_unit_test(a_file_cut_anywhere_is_called_truncated),
        cmocka_unit_test(no_flipped_bit_changes_a_figure),
        cmocka_unit_test(each_kind_of_wrong_file_is_named),
        cmocka_unit_test(later_sections_and_columns_are_skipped_unless_required),
        cmocka_unit_test(malformed_sections_are_refused),
        cmocka_unit_test(a_small_file_cannot_unpack_to_a_large_one),
        cmocka_unit_test(each_promise_of_the_profile_is_checked),
        cmocka_unit_test(stacks_may_reach_the_depth_limits_but_not_pass_them),
        IN_SCRATCH(a_written_file_is_private_and_links_are_followed),
        IN_SCRATCH(a_failed_write_leaves_the_old_file_alone),
        IN_SCRATCH(an_unfit_path_is_named_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

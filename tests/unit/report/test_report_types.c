/* What reports make of a scan's types, members and loops. */
#include "profile/leaks.h"
#include "report/diff/comparison.h"
#include "support/sketch.h"

#include <jansson.h>
#include <setjmp.h>

#include <cmocka.h>

static const struct process_id first_process = {1};

/* Its blocks have 10 bytes each. */
static struct site_id add_site(struct profile *profile, const char *stack, uint64_t blocks,
                               uint64_t leaked)
{
    struct account *account = &sketch_site(profile, stack, blocks * 10)->account;
    account->live_blocks = account->peak_blocks = account->allocations = blocks;
    struct site_id site = {profile->sites->len - 1};
    if (!profile_has_scan(profile))
        profile_add_scan(profile, (struct scan){first_process, .at_exit = true});
    amount_add(&profile_scan(profile, 1)->reachable,
               (struct amount){(blocks - leaked) * 10, blocks - leaked});
    if (leaked)
        profile_add_leak(profile, (struct leak){site, .amount = {leaked * 10, leaked}});
    leaks_book(profile);
    return site;
}

static void add_type(struct profile *profile, struct site_id site, const char *type,
                     uint64_t blocks, uint64_t leaked)
{
    profile_add_typed_blocks(profile, (struct typed_blocks){site,
                                                            profile_intern(profile, type),
                                                            {blocks * 10, blocks},
                                                            {leaked * 10, leaked}});
}

static void sketch_shop(struct profile *profile)
{
    struct site_id mixed = add_site(profile, "main@m.c:1|parse@p.c:2", 60, 0);
    add_type(profile, mixed, "Order", 40, 0);
    add_type(profile, mixed, "Quote", 15, 0);
    add_type(profile, add_site(profile, "main@m.c:2|retry@r.c:3", 25, 5), "Order", 25, 5);
    add_type(profile, add_site(profile, "main@m.c:3|log@l.c:4", 15, 0), "Quote", 5, 0);
}

static struct report_options by_type(enum metric metric)
{
    return (struct report_options){
        .metric = metric, .by = BY_TYPE, .metric_chosen = true, .by_chosen = true};
}

static void types_split_sites_and_add_up_to_the_scan(void **state)
{
    sketch_shop(*state);
    g_autofree char *text = sketch_report(report_text, *state, by_type(METRIC_LIVE));
    assert_has(text, "Live, by type: 1000 B in 100 blocks\n"
                     " 650 B 65% Order 65 blocks 50 B leaked largest site: parse p.c:2\n"
                     " 200 B 20% Quote 20 blocks largest site: parse p.c:2\n"
                     " 150 B 15% [no type known] 15 blocks largest site: log l.c:4\n");

    struct report_options options = by_type(METRIC_LIVE);
    g_autofree bool *stacks = patterns_filter_stacks(*state, (char *[]){"parse", NULL});
    options.selection.stacks = stacks;
    g_autofree char *json = sketch_report(report_json, *state, options);
    assert_has(json, "{\"type\": \"Order\", \"live\": 400, \"live_blocks\": 40, \"leaked\": 0,");
    assert_has(json, "{\"type\": null, \"live\": 50, \"live_blocks\": 5,");
}

static void what_was_allocated_after_a_scan_has_no_part_in_its_types(void **state)
{
    sketch_shop(*state);
    profile_scan(*state, 1)->at_exit = false;
    profile_site(*state, (struct site_id){1})->account.live += 5000;
    profile_site(*state, (struct site_id){3})->account.live = 0;
    g_autofree char *text = sketch_report(report_text, *state, by_type(METRIC_LIVE));
    assert_has(text, "by type: 1000 B in 100 blocks\n 650 B 65% Order");
}

static void a_suppressed_leak_counts_for_no_type(void **state)
{
    struct site_id site = add_site(*state, "main@m.c:1", 10, 10);
    add_type(*state, site, "Order", 7, 7);
    add_type(*state, site, "Quote", 3, 3);
    profile_leak(*state, 1)->amount = (struct amount){60, 6};
    profile_add_leak(*state, (struct leak){site, site, {40, 4}, "main"});
    leaks_book(*state);
    g_autofree char *text = sketch_report(report_leaks, *state, by_type(METRIC_LEAKED));
    /* Any four may be the hidden ones, which leaves three that are surely Orders. */
    assert_has(text, "Leaked, by type: 60 B in 6 blocks\n 30 B 50% [no type known] 3 blocks");
    assert_has(text, "30 B 50% Order 3 blocks");
    assert_lacks(text, "Quote");
}

static void an_entry_never_takes_a_minoritys_type(void **state)
{
    sketch_shop(*state);
    g_autofree char *text = sketch_report(report_text, *state, (struct report_options){0});
    assert_has(text, "parse p.c:2 60 blocks mostly Order\n");
    assert_has(text, "retry r.c:3 25 blocks Order\n");
    assert_has(text, "log l.c:4 15 blocks\n");

    g_autofree char *json = sketch_report(report_json, *state, (struct report_options){0});
    json_auto_t *report = json_loads(json, 0, NULL);
    const char *type = NULL;
    assert_int_equal(
        json_unpack(report, "{s[{sn}{ss}{sn}]}", "entries", "type", "type", &type, "type"), 0);
    assert_string_equal(type, "Order");

    profile_site(*state, (struct site_id){2})->account.peak = 9000;
    g_autofree char *gone = sketch_report(report_text, *state, (struct report_options){0});
    assert_has(gone, "8.79 KiB 92% retry r.c:3 25 blocks\n");
}

static void names_are_short_and_safe(void **state)
{
    const char *map = "std::map<std::basic_string<char, std::char_traits<char> >, Row<int> >";
    add_type(*state, add_site(*state, "main@m.c:1", 2, 0), map, 2, 0);
    add_type(*state, add_site(*state, "main@m.c:2", 1, 0), "Evil\033[2J", 1, 0);
    struct report_options options = by_type(METRIC_LIVE);
    g_autofree char *text = sketch_report(report_text, *state, options);
    assert_has(text, " std::map<std::basic_string<…>, Row<int> > 2 blocks");
    assert_has(text, " Evil\\x1b[2J 1 block");
    options.full = true;
    g_autofree char *full = sketch_report(report_text, *state, options);
    assert_has(full, map);
}

static void paths_and_loops_name_members_or_else_sites(void **state)
{
    struct site_id session = add_site(*state, "main@m.c:1|open@s.c:2", 2, 1);
    struct site_id buffer = add_site(*state, "main@m.c:1|fill@s.c:3", 2, 0);
    struct amount one = {10, 1}, two = {20, 2};
    profile_add_holder(*state, (struct holder){first_process, 0, HOLDER_GLOBAL, .name = "server",
                                               .file = "m.c", .line = 7, .retained = two});
    profile_add_holder(*state, (struct holder){first_process, 1, .site = session, .type = "Session",
                                               .member = "cache", .own = one, .retained = two});
    profile_add_holder(*state, (struct holder){first_process, 2, .site = buffer, .member = "buffer",
                                               .own = two, .retained = two});
    profile_add_loop_step(*state,
                          (struct loop_step){session, session, "Session", .member = "on_close"});
    profile_add_loop_step(*state, (struct loop_step){session, .site = buffer});
    struct report_options options = {.metric = METRIC_LEAKED};
    g_autofree char *text = sketch_report(report_leaks, *state, options);
    assert_has(text, "held by `server.cache` (m.c:7) → Session.buffer → these\n");
    assert_has(text, "a cycle: Session.on_close → block from fill s.c:3 → Session\n");

    profile_holder(*state, 2)->type = profile_holder(*state, 2)->member = NULL;
    g_autofree char *plain = sketch_report(report_leaks, *state, options);
    assert_has(plain, "held by `server` (m.c:7) → block from open s.c:2 → these\n");
}

static void a_long_loop_is_cut_short_and_its_names_stay_text(void **state)
{
    struct site_id site = add_site(*state, "main@m.c:1", 1, 1);
    for (const char *name = "ABCDEFGHIJ"; *name; name++) {
        const char *type = profile_intern(*state, (char[]){*name, '\0'});
        profile_add_loop_step(
            *state, (struct loop_step){site, site, type, .member = *name == 'J' ? "\033c" : NULL});
    }
    struct report_options options = {.metric = METRIC_LEAKED};
    g_autofree char *text = sketch_report(report_leaks, *state, options);
    assert_has(text, "a cycle: A → B → C → D → E → F → G → … → J.\\x1bc → A\n");
    options.full = true;
    g_autofree char *full = sketch_report(report_leaks, *state, options);
    assert_has(full, "G → H → I → J");
}

static void a_diff_matches_types_by_name(void **state)
{
    void *other = NULL;
    sketch_setup(&other);
    sketch_shop(*state);
    add_type(other, add_site(other, "main@m.c:9|moved@n.c:1", 20, 0), "Quote", 20, 0);
    add_type(other, add_site(other, "main@m.c:9|other@n.c:2", 5, 0), "Order", 5, 0);
    struct comparison comparison = {by_type(METRIC_LIVE), {.profile = other}, {"a", "b"}};
    comparison.options.selection.profile = *state;
    g_autofree char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    comparison_text(&comparison, out);
    comparison_json(&comparison, out);
    fclose(out);
    assert_has(text, "Order  50 B → 650 B\n");
    assert_has(text, "[no type known]  new\n");
    assert_has(text, "{\"type\": null, \"old\": 0, \"new\": 150, \"change\": 150}");
    assert_lacks(text, "Quote");
    sketch_teardown(&other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SKETCH_TEST(types_split_sites_and_add_up_to_the_scan),
        SKETCH_TEST(what_was_allocated_after_a_scan_has_no_part_in_its_types),
        SKETCH_TEST(a_suppressed_leak_counts_for_no_type),
        SKETCH_TEST(an_entry_never_takes_a_minoritys_type),
        SKETCH_TEST(names_are_short_and_safe),
        SKETCH_TEST(paths_and_loops_name_members_or_else_sites),
        SKETCH_TEST(a_long_loop_is_cut_short_and_its_names_stay_text),
        SKETCH_TEST(a_diff_matches_types_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

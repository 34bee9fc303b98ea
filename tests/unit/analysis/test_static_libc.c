#include "analysis/stacks/static_libc.h"
#include "support/sketch.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* `layout` has a module's functions in the order of their addresses. */
static void assert_libc_has(struct profile *profile, const char *layout, const char *expected)
{
    sketch_stack(profile, layout);
    g_autofree struct static_libc *libcs = static_libc_find(profile);
    g_autoptr(GString) names = g_string_new(NULL);
    for (struct frame_id id = {1}; id.index < profile->frames->len; id.index++) {
        const struct frame *frame = profile_frame(profile, id);
        if (static_libc_has(libcs, profile, frame))
            g_string_append_printf(names, "%s ",
                                   profile_location(profile, frame->first_location)->function);
    }
    assert_string_equal(g_strchomp(names->str), expected);
}

static void helpers_between_known_names_are_libcs(void **state)
{
    assert_libc_has(*state, "main|start|opendir|libc_start_main_stage2|sift|__qsort_r|linked_last",
                    "opendir libc_start_main_stage2 sift __qsort_r");
}

static void function_with_lines_is_the_programs_whatever_its_name(void **state)
{
    assert_libc_has(*state, "getline@io.c:5|__libc_start_main|parse@io.c:9|strdup",
                    "__libc_start_main strdup");
}

static void only_names_count_where_main_lies_among_them(void **state)
{
    assert_libc_has(*state, "__libc_start_main|load|main|strdup", "__libc_start_main strdup");
}

static void dynamic_program_holds_no_libc(void **state)
{
    assert_libc_has(*state, "/lib/libc.so.6!__libc_start_main|main|getline|__helper",
                    "__libc_start_main");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SKETCH_TEST(helpers_between_known_names_are_libcs),
        SKETCH_TEST(function_with_lines_is_the_programs_whatever_its_name),
        SKETCH_TEST(only_names_count_where_main_lies_among_them),
        SKETCH_TEST(dynamic_program_holds_no_libc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The recorder's own view of the loaded modules, against the loader's. */
#include "recorder/loader/dynamic.h"
#include "recorder/loader/loaded.h"
#include "recorder/loader/redirect.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static void lookups_agree_with_dlsym(void **state)
{
    (void)state;
    /* Plain, indirect, with several versions, in another library, and absent. */
    const char *names[] = {"malloc", "strlen", "posix_spawn", "_cmocka_run_group_tests", "no_such"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        assert_ptr_equal(dynamic_address(dynamic_find(names[i], _r_debug.r_map)),
                         dlsym(RTLD_DEFAULT, names[i]));
}

static void both_searches_agree_with_dladdr(void **state)
{
    (void)state;
    void *library = dlopen("libm.so.6", RTLD_NOW);
    assert_non_null(library);
    void *addresses[] = {lookups_agree_with_dlsym, dlsym(RTLD_NEXT, "malloc"),
                         dlsym(library, "cbrt"), dlsym(RTLD_NEXT, "__tls_get_addr")};
    for (size_t i = 0; i < sizeof addresses / sizeof *addresses; i++) {
        Dl_info info;
        void *expected;
        assert_true(dladdr1(addresses[i], &info, &expected, RTLD_DL_LINKMAP));
        struct loaded_module found;
        assert_true(loaded_find((uintptr_t)addresses[i], &found));
        assert_ptr_equal(found.link_map, expected);
        assert_true(loaded_find_by_walking((uintptr_t)addresses[i], &found));
        assert_ptr_equal(found.link_map, expected);
        assert_ptr_equal(found.range.start, info.dli_fbase);
    }
    dlclose(library);
}

static void the_heap_and_the_stack_are_in_no_module(void **state)
{
    void *block = malloc(1);
    struct loaded_module found;
    assert_false(loaded_find((uintptr_t)block, &found));
    assert_false(loaded_find_by_walking((uintptr_t)block, &found));
    assert_false(loaded_find_by_walking((uintptr_t)&state, &found));
    free(block);
}

static void a_gap_between_segments_is_in_no_module(void **state)
{
    (void)state;
    struct loaded_module found;
    assert_true(loaded_find((uintptr_t)lookups_agree_with_dlsym, &found));
    uintptr_t gap = found.range.start + (1 << 20);
    assert_true(range_holds(found.range, gap));
    assert_false(loaded_find(gap, &found));
    assert_false(loaded_find_by_walking(gap, &found));
}

static void a_redirection_that_finds_no_room_is_a_failure(void **state)
{
    (void)state;
    static struct redirections list;
    struct definition definition = dynamic_find("labs", _r_debug.r_map->l_next);
    for (int i = 0; i < MAX_REDIRECTIONS; i++)
        redirections_add(&list, definition, dynamic_address(definition), false);
    assert_true(redirections_apply(&list));
    redirections_add(&list, definition, dynamic_address(definition), false);
    assert_false(redirections_apply(&list));
}

int main(void)
{
    loaded_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lookups_agree_with_dlsym),
        cmocka_unit_test(both_searches_agree_with_dladdr),
        cmocka_unit_test(the_heap_and_the_stack_are_in_no_module),
        cmocka_unit_test(a_gap_between_segments_is_in_no_module),
        cmocka_unit_test(a_redirection_that_finds_no_room_is_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Which leaks the patterns stored with a scan hide. */
#include "analysis/suppressions.h"
#include "base/cleanup.h"

#include <setjmp.h>

#include <cmocka.h>

static void a_scans_patterns_hide_only_its_own_processs_leaks(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *recorded, *call, *hidden_by;
    } cases[] = {
        {"malloc\n", "malloc", "malloc"},
        {NULL, "malloc", NULL},
        {"calloc\n", "malloc", NULL},
        {"calloc\n#\n# malloc\n  leak:^mall\r\n", "malloc", "^mall"},
        {"leak::get\n", "leak::get", "leak::get"},
        {"leak::get\n", "pool::get", NULL},
    };
    CLEANUP(profile_deinit) struct profile profile = {0};
    profile_init(&profile);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct process_id process = profile_add_process(&profile, (struct process){0});
        struct site site = {.process = process, .call = profile_intern(&profile, cases[i].call)};
        const char *recorded = profile_intern(&profile, cases[i].recorded);
        profile_add_scan(&profile, (struct scan){.process = process, .suppressions = recorded});
        profile_add_leak(&profile,
                         (struct leak){.site = profile_add_site(&profile, site), .amount = {8, 1}});
    }
    suppressions_apply(&(struct suppressions){0}, &profile);
    for (uint32_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_ptr_equal(profile_leak(&profile, i + 1)->suppression,
                         profile_intern(&profile, cases[i].hidden_by));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scans_patterns_hide_only_its_own_processs_leaks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

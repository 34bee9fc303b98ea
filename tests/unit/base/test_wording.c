/* Figures, names and the user's bytes, as a reader sees them. */
#include "analysis/stacks/names.h"
#include "analysis/stacks/roles.h"
#include "base/text.h"
#include "base/units.h"

#include <setjmp.h>

#include <cmocka.h>

static void sizes_have_three_digits(G_GNUC_UNUSED void **state)
{
    assert_string_equal(units_size(0).text, "0 B");
    assert_string_equal(units_size(1023).text, "1023 B");
    assert_string_equal(units_size(1024).text, "1.00 KiB");
    assert_string_equal(units_size(10239).text, "10.0 KiB");
    assert_string_equal(units_size(160 << 20).text, "160 MiB");
    assert_string_equal(units_size((1 << 20) - 1).text, "1.00 MiB");
    assert_string_equal(units_size(UINT64_MAX).text, "16.0 EiB");
}

static void counts_shares_and_durations_read_naturally(G_GNUC_UNUSED void **state)
{
    assert_string_equal(units_count(999).text, "999");
    assert_string_equal(units_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(units_count_of(1, "block").text, "1 block");
    assert_string_equal(units_count_of(2000, "process").text, "2,000 processes");
    assert_string_equal(units_share(0, 0).text, "0%");
    assert_string_equal(units_share(1, 1000).text, "<1%");
    assert_string_equal(units_share(999, 1000).text, "99%");
    assert_string_equal(units_share(7, 7).text, "100%");
    assert_string_equal(units_duration(3200000).text, "3.20 ms");
    assert_string_equal(units_duration(999999999).text, "1.00 s");
    assert_string_equal(units_duration(725000000000).text, "12 min 5 s");
    assert_string_equal(units_duration(UINT64_C(1000000000) * 3600 * 52).text, "2 d 4 h");
}

static void controls_and_stray_bytes_are_escaped(G_GNUC_UNUSED void **state)
{
    const char *text = "é\033[2J\n\xc2\x9b\xff\xe2\x80";
    g_autofree char *safe = text_safe(text);
    assert_string_equal(safe, "é\\x1b[2J\\x0a\\xc2\\x9b\\xff\\xe2\\x80");
    assert_int_equal(text_width(text), g_utf8_strlen(safe, -1));
}

static void fitted_text_counts_columns_not_bytes(G_GNUC_UNUSED void **state)
{
    assert_int_equal(text_width("日本語"), 6);
    for (size_t width = 1; width < 20; width++) {
        g_autofree char *fitted = text_fit("日本語::parse_日本語", width);
        assert_in_range(text_width(fitted), width - 1, width);
        assert_true(g_utf8_validate(fitted, -1, NULL));
    }
}

static void names_lose_only_their_clutter(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"parse_row", "parse_row"},
        {"app::Pool<int>::get(unsigned long) const &", "app::Pool<int>::get"},
        {"load<std::map<int, std::vector<int> > >(void (*)(int))", "load<…>"},
        {"(anonymous namespace)::name[abi:cxx11]()", "name"},
        {"run(int)::{lambda(char const*)#2}::operator()(char const*) const",
         "run::{lambda#2}::operator()"},
        {"Log::operator<< <std::basic_string<char> >(int)", "Log::operator<<<…>"},
        {"std::operator+<char, std::char_traits<char> >(char)", "std::operator+<…>"},
        {"operator<=><int>(int)", "operator<=><int>"},
        {"Ptr::operator->() const", "Ptr::operator->"},
        {"Row::operator[](int)", "Row::operator[]"},
        {"operator new[](unsigned long)", "operator new[]"},
        {"Name::operator bool() const", "Name::operator bool"},
        {"<app::Row as core::clone::Clone>::clone", "app::Row::clone"},
        {"<T as alloc::slice::hack::ConvertVec>::to_vec", "alloc::slice::hack::ConvertVec::to_vec"},
        {"<app::Table<fn(u8) -> u8, alloc::string::String>>::new", "app::Table<…>::new"},
        {"alloc::slice::<impl [T]>::to_vec", "alloc::slice::to_vec"},
        {"app::main::{{closure}}", "app::main::{{closure}}"},
        {"main.(*Cache).clone.func1", "main.(*Cache).clone.func1"},
        {"JS:*parse /srv/app.js:3:1", "JS:*parse /srv/app.js:3:1"},
        {"[deeper frames cut]", "[deeper frames cut]"},
    };
    g_autoptr(GString) name = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        name_shorten(name, cases[i][0]);
        assert_string_equal(name->str, cases[i][1]);
    }
}

static void any_jumble_of_brackets_still_has_a_name(G_GNUC_UNUSED void **state)
{
    static const char *const pieces[] = {"<", ">", "(",      ")",    "{",        "}",
                                         "[", "]", "::",     " as ", "operator", " ",
                                         "x", "&", " const", "[abi:"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) name = g_string_new(NULL);
    for (int round = 0; round < 50000; round++) {
        g_string_truncate(name, 0);
        for (int left = g_rand_int_range(random, 1, 9); left > 0; left--)
            g_string_append(name, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_autofree char *exact = g_strdup(name->str); /* So that ASan sees a step past its end. */
        name_shorten(name, exact);
        assert_true(name->len > 0);
    }
}

static enum role role_of(const char *name)
{
    g_autoptr(GString) stripped = g_string_new(NULL);
    name_strip(stripped, name);
    return role_of_function(name, stripped->str, false);
}

static void wrappers_are_told_from_their_lookalikes(G_GNUC_UNUSED void **state)
{
    static const char *const allocators[] = {"xmalloc",
                                             "xreallocarray",
                                             "g_malloc0_n",
                                             "ztrymalloc_usable",
                                             "sqlite3MallocZero",
                                             "CRYPTO_zalloc",
                                             "PyObject_Malloc",
                                             "xstrdup",
                                             "malloc_or_die",
                                             "llvm::safe_malloc(unsigned long)",
                                             "Node::operator new(unsigned long)"};
    static const char *const runtimes[] = {
        "std::vector<app::Row>::push_back(app::Row&&)", "alloc::raw_vec::finish_grow",
        "g_ptr_array_maybe_expand", "core::ptr::drop_in_place<(u8, app::Row)>",
        "<alloc::string::String as core::clone::Clone>::clone"};
    static const char *const own[] = {"main",
                                      "session_alloc",
                                      "malloc_stress_test",
                                      "table_prealloc",
                                      "core::Engine::load(int)",
                                      "stdx::grow()",
                                      "fill<std::string>(std::vector<int>&)",
                                      "<app::Row as core::clone::Clone>::clone"};
    for (size_t i = 0; i < G_N_ELEMENTS(allocators); i++)
        assert_int_equal(role_of(allocators[i]), ROLE_ALLOCATOR);
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
        assert_int_equal(role_of(runtimes[i]), ROLE_RUNTIME);
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        assert_int_equal(role_of(own[i]), ROLE_OWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_have_three_digits),
        cmocka_unit_test(counts_shares_and_durations_read_naturally),
        cmocka_unit_test(controls_and_stray_bytes_are_escaped),
        cmocka_unit_test(fitted_text_counts_columns_not_bytes),
        cmocka_unit_test(names_lose_only_their_clutter),
        cmocka_unit_test(any_jumble_of_brackets_still_has_a_name),
        cmocka_unit_test(wrappers_are_told_from_their_lookalikes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

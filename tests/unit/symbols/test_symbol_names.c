#include "symbols/demangle.h"
#include "symbols/range_table.h"
#include "symbols/symbol_table.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void assert_demangles(const char *symbol, const char *expected)
{
    g_autoptr(GString) name = g_string_new("left over");
    symbol_demangle(symbol, name);
    assert_string_equal(name->str, expected);
}

static void clones_and_versions_share_one_name(void **state)
{
    (void)state;
    const char *suffixes[] = {"",
                              ".cold",
                              ".cold.3",
                              ".clone.3",
                              ".part.0",
                              ".llvm.812734",
                              ".constprop.0.isra.0",
                              "@@VERS_2.2",
                              ".lto_priv.1",
                              ".__uniq.1234.llvm.5"};
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *c = g_strconcat("grow", suffixes[i], NULL);
        g_autofree char *cxx = g_strconcat("_ZN3box4growEm", suffixes[i], NULL);
        g_autofree char *rust = g_strconcat("_ZN3box4grow17h0123456789abcdefE", suffixes[i], NULL);
        assert_demangles(c, "grow");
        assert_demangles(cxx, "box::grow(unsigned long)");
        assert_demangles(rust, "box::grow");
    }
}

static void other_dots_are_part_of_the_name(void **state)
{
    (void)state;
    assert_demangles("_GLOBAL__sub_I_main.cpp", "_GLOBAL__sub_I_main.cpp");
    assert_demangles("main._omp_fn.0", "main._omp_fn");
    assert_demangles("runtime.mallocgc", "runtime.mallocgc");
    assert_demangles("runtime.clone", "runtime.clone");
    assert_demangles("mime.part.cold", "mime.part");
    assert_demangles("list.clone.isra.0", "list.clone");
}

static void only_the_leading_return_type_is_dropped(void **state)
{
    (void)state;
    assert_demangles("_Z4coroPZ4corovE14_Z4corov.Frame.actor", "coro(coro()::_Z4corov.Frame*)");
    assert_demangles("_Z4makeIlEPT_S0_", "make<long>(long)");
    assert_demangles("_Z4callIFviEEvPT_", "call<void (int)>(void (*)(int))");
    assert_demangles("_ZZ4makeIlEvvENKUlvE_clEv", "make<long>()::{lambda()#1}::operator()() const");
}

static void rust_names_have_no_hashes(void **state)
{
    (void)state;
    assert_demangles("_ZN5alloc3vec12Vec$LT$T$GT$4push17h0123456789abcdefE",
                     "alloc::vec::Vec<T>::push");
    assert_demangles("_RINvNtCs1234_5names5store4fillhEB4_", "names::store::fill::<u8>");
}

static void long_symbols_are_demangled(void **state)
{
    (void)state;
    g_autofree char *word = g_strnfill(5000, 'x');
    g_autofree char *symbol = g_strdup_printf("_Z5000%sv", word);
    g_autofree char *expected = g_strdup_printf("%s()", word);
    assert_demangles(symbol, expected);
    g_autofree char *dots = g_strnfill(1 << 22, '.'); /* Each is an empty suffix. */
    dots[0] = 'f';
    assert_demangles(dots, "f");
}

static void bad_and_exploding_symbols_stay_mangled(void **state)
{
    (void)state;
    assert_demangles("_ZN3box", "_ZN3box");
    assert_demangles("_Read", "_Read");
    /* Each parameter is a pair of the one before. */
    g_autoptr(GString) symbol = g_string_new("_Z1f1PIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
        g_string_append_printf(symbol, "S_IS%c_S%c_E", *digit, *digit);
    assert_demangles(symbol->str, symbol->str);
}

static void the_public_alias_wins_in_either_order(void **state)
{
    (void)state;
    const char *pairs[][2] = {{"strdup", "__strdup"},        {"__strdup", "__GI___strdup"},
                              {"fopen", "_IO_new_fopen"},    {"fopen@@GLIBC_2.2.5", "fopen64"},
                              {"free", "cfree@GLIBC_2.2.5"}, {"split", "split.cold"}};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        assert_string_equal(symbol_better_known(pairs[i][0], pairs[i][1]), pairs[i][0]);
        assert_string_equal(symbol_better_known(pairs[i][1], pairs[i][0]), pairs[i][0]);
    }
}

static void check_ranges(GRand *random, size_t count)
{
    enum { SPAN = 20000 };
    const uint64_t base = UINT64_C(0x7fffffffe000);
    g_autofree struct range *plain = g_new(struct range, count);
    struct range_table table = {0};
    for (size_t i = 0; i < count; i++) {
        plain[i].start = base + g_rand_int(random) % SPAN;
        plain[i].end = plain[i].start + g_rand_int(random) % (i % 64 ? 12 : 500);
        range_table_add(&table, plain[i].start, plain[i].end, i);
    }
    for (uint64_t address = base - 1; address < base + SPAN; address += 3) {
        const struct range *expected = NULL;
        for (const struct range *range = plain; range < plain + count; range++)
            if (range->start <= address && address < range->end &&
                (!expected || range->start > expected->start))
                expected = range;
        const struct range *found = range_table_find(&table, address);
        assert_int_equal(found ? found->value : count,
                         expected ? (size_t)(expected - plain) : count);
    }
    range_table_deinit(&table);
}

static void ranges_are_found_as_by_a_plain_search(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t count = 1; count < 5000; count *= 4)
        check_ranges(random, count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clones_and_versions_share_one_name),
        cmocka_unit_test(other_dots_are_part_of_the_name),
        cmocka_unit_test(only_the_leading_return_type_is_dropped),
        cmocka_unit_test(rust_names_have_no_hashes),
        cmocka_unit_test(long_symbols_are_demangled),
        cmocka_unit_test(bad_and_exploding_symbols_stay_mangled),
        cmocka_unit_test(the_public_alias_wins_in_either_order),
        cmocka_unit_test(ranges_are_found_as_by_a_plain_search),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

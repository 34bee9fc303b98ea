#include "formats/heap/check.h"
#include "support/mock_ledger.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* Native frames have these addresses, and Python frames these lines. Each has that id too. */
enum { FRAMES = 9, EVALUATORS = 3, ENTRIES = 4, BARE_ENTRY = 1 };

static struct ledger_image *add_interpreter(struct mock_ledger *ledger, uint32_t pid)
{
    struct ledger_image *image = mock_image(ledger, pid, 1);
    image->python =
        (struct ledger_python){.state = LEDGER_PYTHON_FOLLOWED, .evaluator = {{0, EVALUATORS}}};
    uint32_t module = mock_module(ledger, image, "/bin/python");
    uint32_t name = mock_python_name(ledger, image, "f");
    for (uint32_t i = 1; i <= FRAMES; i++) {
        mock_frame(ledger, image, module, i);
        struct ledger_python_frame frame = {i == BARE_ENTRY ? 0 : name, name, i, i <= ENTRIES};
        mock_entry(ledger, image, LEDGER_PYTHON_FRAMES, &frame);
    }
    return image;
}

static void add_site(struct mock_ledger *ledger, struct ledger_image *image, uint32_t native,
                     uint32_t python)
{
    struct ledger_site site = {native, 1, LEDGER_CALL_MALLOC, python};
    mock_account(ledger, image, mock_entry(ledger, image, LEDGER_SITES, &site))->allocated =
        (struct ledger_amount){1, 1};
}

/* Both give the frames leaf first, such as "c7 c2 py5 py3 c9 ". */
static char *describe(const struct profile *profile, struct stack_id id)
{
    GString *text = g_string_new(NULL);
    for (; id.index; id = profile_stack(profile, id)->caller) {
        const struct frame *frame = profile_frame(profile, profile_stack(profile, id)->frame);
        if (frame->python)
            g_string_append_printf(text, "py%u ",
                                   profile_location(profile, frame->first_location)->line);
        else
            g_string_append_printf(text, "c%" PRIu64 " ", frame->address);
    }
    return g_string_free(text, FALSE);
}

static char *weave_plainly(const struct ledger_stack *natives, uint32_t native,
                           const struct ledger_stack *pythons, uint32_t python)
{
    GString *text = g_string_new(NULL);
    for (; native || python; native = natives[native].caller) {
        if (native)
            g_string_append_printf(text, "c%u ", natives[native].frame);
        for (bool runs = natives[native].frame <= EVALUATORS; runs && python;
             python = pythons[python].caller) {
            if (pythons[python].frame != BARE_ENTRY)
                g_string_append_printf(text, "py%u ", pythons[python].frame);
            runs = pythons[python].frame > ENTRIES;
        }
    }
    return g_string_free(text, FALSE);
}

static void random_stacks_are_woven_as_one_by_one_and_stored_once(void **state)
{
    enum { STACKS = 300, SITES = 2000, REACH = 12 };
    struct mock_ledger *ledger = *state;
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    g_autoptr(GPtrArray) expected = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t pid = 10; pid < 12; pid++) {
        struct ledger_image *image = add_interpreter(ledger, pid);
        struct ledger_stack stacks[2][STACKS] = {0};
        for (int id = 1; id < STACKS; id++) {
            for (int kind = 0; kind < 2; kind++) {
                stacks[kind][id].caller = g_rand_int_range(chance, MAX(id - REACH, 0), id);
                stacks[kind][id].frame = g_rand_int_range(chance, 1, FRAMES + 1);
                mock_entry(ledger, image, kind ? LEDGER_PYTHON_STACKS : LEDGER_STACKS,
                           &stacks[kind][id]);
            }
        }
        for (int i = 0; i < SITES; i++) {
            uint32_t native = g_rand_int_range(chance, 1, STACKS);
            uint32_t python = g_rand_int_range(chance, 0, STACKS);
            add_site(ledger, image, native, python);
            g_ptr_array_add(expected, weave_plainly(stacks[0], native, stacks[1], python));
        }
    }
    assert_true(mock_read(ledger));

    const struct profile *profile = &ledger->profile;
    assert_int_equal(profile->sites->len, expected->len + 1);
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        g_autofree char *woven = describe(profile, profile_site(profile, id)->stack);
        assert_string_equal(woven, expected->pdata[id.index - 1]);
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autofree uint64_t *pairs = g_new(uint64_t, profile->stacks->len);
    for (struct stack_id id = {1}; id.index < profile->stacks->len; id.index++) {
        const struct stack *stack = profile_stack(profile, id);
        pairs[id.index] = (uint64_t)stack->frame.index << 40 | stack->caller.index;
        assert_true(g_hash_table_add(seen, &pairs[id.index]));
    }
}

static uint32_t add_chain(struct mock_ledger *ledger, struct ledger_image *image,
                          enum ledger_table_kind kind, uint32_t depth)
{
    uint32_t id = 0;
    while (depth--)
        id = mock_entry(ledger, image, kind, &(struct ledger_stack){id, FRAMES});
    return id;
}

static bool has_stack(const struct mock_ledger *ledger, uint32_t site)
{
    return profile_site(&ledger->profile, (struct site_id){site})->stack.index;
}

static void damaged_stacks_are_left_out_and_the_deepest_kept(void **state)
{
    struct mock_ledger *ledger = *state;
    struct ledger_image *image = add_interpreter(ledger, 10);
    uint32_t native = add_chain(ledger, image, LEDGER_STACKS, LEDGER_MAX_DEPTH);
    uint32_t python = add_chain(ledger, image, LEDGER_PYTHON_STACKS, LEDGER_MAX_DEPTH);
    add_site(ledger, image, native, python);
    assert_true(mock_read(ledger));
    assert_true(profile_is_complete(&ledger->profile));

    const struct ledger_stack damaged[] = {
        {python, FRAMES}, {python + 2, FRAMES}, {python + 2, FRAMES}, {1, FRAMES + 1}, {1, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(damaged); i++)
        add_site(ledger, image, 1, mock_entry(ledger, image, LEDGER_PYTHON_STACKS, &damaged[i]));
    add_site(ledger, image, 1, UINT32_MAX);
    add_site(ledger, image, UINT32_MAX, 1);
    assert_true(mock_read(ledger));
    assert_false(profile_is_complete(&ledger->profile));
    assert_int_equal(ledger->profile.stacks->len, 2 * LEDGER_MAX_DEPTH + 1);
    assert_int_equal(ledger->profile.sites->len, G_N_ELEMENTS(damaged) + 4);
    for (uint32_t site = 1; site < ledger->profile.sites->len; site++)
        assert_int_equal(has_stack(ledger, site), site == 1);
    assert_null(heap_find_fault(&ledger->profile));
}

static void a_small_ledger_cannot_ask_for_the_product_of_its_stacks(void **state)
{
    enum { DEPTH = 2000 };
    struct mock_ledger *ledger = *state;
    struct ledger_image *image = add_interpreter(ledger, 10);
    uint32_t native = add_chain(ledger, image, LEDGER_STACKS, DEPTH);
    for (uint32_t python = add_chain(ledger, image, LEDGER_PYTHON_STACKS, DEPTH); python; python--)
        add_site(ledger, image, native, python);
    assert_true(mock_read(ledger));
    assert_false(profile_is_complete(&ledger->profile));
    assert_true(has_stack(ledger, 1));
    assert_in_range(ledger->profile.stacks->len, DEPTH, DEPTH * DEPTH / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MOCK_LEDGER_TEST(random_stacks_are_woven_as_one_by_one_and_stored_once),
        MOCK_LEDGER_TEST(damaged_stacks_are_left_out_and_the_deepest_kept),
        MOCK_LEDGER_TEST(a_small_ledger_cannot_ask_for_the_product_of_its_stacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

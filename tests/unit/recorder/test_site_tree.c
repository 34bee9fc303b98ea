/* The tree of stacks and sites, against a table of every parent's children. */
#include "recorder/accounting/site_tree.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { MOST_STACKS = 60000, FRAMES = 6, KINDS = 3, LONGEST_RUN = 12 };

struct model {
    struct site_tree tree;
    struct site_node stacks[MOST_STACKS + LONGEST_RUN];
    uint32_t children[MOST_STACKS + LONGEST_RUN][FRAMES + KINDS];
    uint32_t stack_count, site_count;
};

static uint32_t key_of(int child)
{
    return child < FRAMES ? 1U + child : SITE_KEY_BIT | (child - FRAMES);
}

static uint32_t find_and_compare(const struct model *model, uint32_t parent, int child)
{
    struct site_node found = site_tree_find(&model->tree, model->stacks[parent], key_of(child));
    assert_int_equal(found.id, model->children[parent][child]);
    if (found.id && child < FRAMES) {
        assert_int_equal(found.place, model->stacks[found.id].place);
        assert_ptr_equal(found.cell, site_tree_cell(&model->tree, found.place));
    }
    return found.id;
}

static uint32_t intern(struct model *model, uint32_t parent, int child)
{
    uint32_t id = find_and_compare(model, parent, child);
    if (id)
        return id;
    id = model->children[parent][child] =
        child < FRAMES ? ++model->stack_count : ++model->site_count;
    assert_true(site_tree_make_room(&model->tree));
    struct site_node added = site_tree_add(&model->tree, model->stacks[parent], key_of(child), id);
    assert_int_equal(added.id, id);
    if (child < FRAMES)
        model->stacks[id] = added;
    return id;
}

static void random_stacks_match_the_model(void **state)
{
    (void)state;
    static struct model model;
    unsigned seed = 11;
    assert_true(site_tree_make_room(&model.tree));
    model.stacks[0].cell = site_tree_cell(&model.tree, 0);
    while (model.stack_count < MOST_STACKS) {
        /* Half start from the newest stack, whose run may still grow. */
        uint32_t stack =
            rand_r(&seed) % 2 ? model.stack_count : rand_r(&seed) % (model.stack_count + 1);
        for (int left = rand_r(&seed) % LONGEST_RUN; left > 0; left--)
            stack = intern(&model, stack, rand_r(&seed) % FRAMES);
        for (int left = rand_r(&seed) % KINDS; left > 0; left--)
            intern(&model, stack, FRAMES + rand_r(&seed) % KINDS);
    }
    for (uint32_t stack = 0; stack <= model.stack_count; stack++)
        for (int child = 0; child < FRAMES + KINDS; child++)
            find_and_compare(&model, stack, child);
    site_tree_deinit(&model.tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_stacks_match_the_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Holds inferred rules to the compiler's own CFI, as libdw reads it, at every call of real code.
 * Given files as arguments, it compares those and prints the shares. */
#include "base/cleanup.h"
#include "plan/frames/eh_frame.h"
#include "plan/frames/frames.h"
#include "plan/frames/uncovered.h"
#include "symbols/elf_file.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

struct shares {
    unsigned right, absent, wrong;
};

/* Returns false for a place that no inferred rule could name. */
static bool read_place(Dwarf_Frame *frame, int number, int32_t *place)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    assert_int_equal(dwarf_frame_register(frame, number, room, &operations, &count), 0);
    *place = count ? 0 : operations ? FRAME_UNDEFINED : FRAME_SAME;
    if (count == 2 && operations[1].atom == DW_OP_plus_uconst)
        *place = (int32_t)operations[1].number;
    return !count || *place;
}

/* Assembly may keep its return address in another register as well. */
static bool is_comparable(const struct frame_cpu *cpu, Dwarf_Frame *frame)
{
    int32_t place;
    for (int i = 0; i < cpu->kept_count; i++)
        if (!read_place(frame, cpu->dwarf_numbers[i], &place))
            return false;
    return true;
}

static bool agrees(const struct inference *inference, uint32_t line, const struct frame_rule *rule,
                   Dwarf_Frame *frame)
{
    const struct frame_cpu *cpu = inference->listing.cpu;
    int32_t place;
    if (read_place(frame, dwarf_frame_info(frame, NULL, NULL, NULL), &place) && place >= 0)
        return rule->places[FRAME_RETURN] == FRAME_UNDEFINED;
    for (int i = 0; i < cpu->kept_count; i++) {
        /* libdw calls some registers undefined where the CFI does not mention them. */
        if (!read_place(frame, cpu->dwarf_numbers[i], &place) ||
            MIN(place, 0) != MIN(rule->places[i], 0))
            return false;
    }
    Dwarf_Op *cfa;
    size_t count;
    if (dwarf_frame_cfa(frame, &cfa, &count) != 0 || count != 1 || cfa->atom != DW_OP_bregx)
        return false;
    if (cfa->number == cpu->dwarf_numbers[rule->cfa_base])
        return (int64_t)cfa->number2 == rule->cfa_offset;
    /* On AArch64 gcc counts from sp although there is a frame pointer. */
    const struct frame_state *state =
        &g_array_index(inference->states, struct frame_state, inference->state_ids[line]);
    return cfa->number == cpu->dwarf_numbers[FRAME_SP] &&
           -(int64_t)cfa->number2 == (int64_t)state->sp;
}

static struct shares compare(const char *path)
{
    CLEANUP(elf_file_release) struct elf_file *file = elf_file_open(path);
    assert_non_null(file);
    g_autoptr(GArray) code = all_code(file->elf);
    CLEANUP(inference_deinit) struct inference inference;
    inference_init(&inference, frames_cpu(file->elf), (struct stretch *)code->data, code->len);

    Dwarf_CFI *cfi = dwarf_getcfi_elf(file->elf);
    assert_non_null(cfi);
    struct shares shares = {0};
    for (uint32_t i = 0; i < inference.listing.count; i++) {
        const struct line *line = &inference.listing.lines[i];
        Dwarf_Frame *frame;
        struct frame_rule rule;
        if (line->instruction.flow != FLOW_CALL ||
            dwarf_cfi_addrframe(cfi, line->address + line->instruction.size - 1, &frame) != 0)
            continue;
        if (!inference_rule(&inference, i, &rule)) {
            shares.absent++;
        } else if (agrees(&inference, i, &rule, frame)) {
            shares.right++;
        } else if (is_comparable(inference.listing.cpu, frame)) {
            shares.wrong++;
            print_message("%s: the rule at %#x is wrong\n", path, line->address);
        }
        free(frame);
    }
    dwarf_cfi_end(cfi);
    print_message("%s: %u right, %u absent, %u wrong\n", path, shares.right, shares.absent,
                  shares.wrong);
    return shares;
}

/* Landing pads and assembly are left out. */
static void assert_nearly_all_right(const char *path)
{
    struct shares shares = compare(path);
    assert_int_equal(shares.wrong, 0);
    assert_true(shares.right > 1000);
    assert_true(shares.absent < shares.right / 20);
}

static const char *file_of(void *function)
{
    Dl_info info;
    assert_true(dladdr(function, &info));
    return info.dli_fname;
}

static void rules_equal_the_compilers_in_system_libraries(void **state)
{
    (void)state;
    assert_nearly_all_right(file_of(dlsym(RTLD_NEXT, "fopencookie")));
    assert_nearly_all_right(file_of(dlsym(RTLD_NEXT, "g_array_new")));
}

static void rules_equal_the_compilers_on_aarch64(void **state)
{
    (void)state;
    const char *path = "/usr/aarch64-linux-gnu/lib/libc.so.6";
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        skip();
    assert_nearly_all_right(path);
}

static void ordinary_library_needs_no_rules(void **state)
{
    (void)state;
    CLEANUP(elf_file_release)
    struct elf_file *file = elf_file_open(file_of(dlsym(RTLD_NEXT, "g_array_new")));
    assert_null(frames_infer(file->elf, SIZE_MAX));
}

static void damaged_code_gives_a_table_within_its_limit(void **state)
{
    (void)state;
    enum { SIZE = 16 << 10, MOST_BYTES = 1500 };
    CLEANUP(elf_file_release)
    struct elf_file *file = elf_file_open(file_of(dlsym(RTLD_NEXT, "g_array_new")));
    g_autoptr(GArray) code = all_code(file->elf);
    const struct stretch *text = &g_array_index(code, struct stretch, 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 32; round++) {
        g_autofree uint8_t *bytes = g_malloc(SIZE);
        memcpy(bytes, text->code + g_rand_int_range(random, 0, (int)text->size - SIZE), SIZE);
        for (int i = 0; i < 1 << round / 2; i++)
            bytes[g_rand_int_range(random, 0, SIZE)] = g_rand_int(random);
        CLEANUP(inference_deinit) struct inference inference;
        inference_init(&inference, round % 2 ? &frame_cpu_aarch64 : &frame_cpu_x86_64,
                       &(struct stretch){0x1000, SIZE - round, bytes}, 1);
        g_autoptr(GByteArray) table = eh_frame_write(&inference, MOST_BYTES);
        assert_true(table->len <= MOST_BYTES);
    }
}

int main(int count, char **arguments)
{
    if (count > 1) {
        unsigned wrong = 0;
        for (int i = 1; i < count; i++) {
            wrong += compare(arguments[i]).wrong;
        }
        return wrong != 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_equal_the_compilers_in_system_libraries),
        cmocka_unit_test(rules_equal_the_compilers_on_aarch64),
        cmocka_unit_test(ordinary_library_needs_no_rules),
        cmocka_unit_test(damaged_code_gives_a_table_within_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

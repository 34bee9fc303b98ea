/* The functions that are examined here are this program's own. */
#include "base/cleanup.h"
#include "plan/code/arguments.h"
#include "plan/code/displace.h"
#include "plan/code/functions.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static struct module module_at(const char *path, struct elf_file *file)
{
    return (struct module){
        .path = path, .build_id = file->build_id, .modified_ns = file->modified_ns};
}

static int open_self(void **state)
{
    CLEANUP(elf_file_release) struct elf_file *file = elf_file_open("/proc/self/exe");
    struct module module = module_at("/proc/self/exe", file);
    *state = module_code_open(&module, &(struct symbolizer_options){0});
    return !*state;
}

static int close_self(void **state)
{
    module_code_close(*state);
    return 0;
}

#ifdef __x86_64__
// clang-format off
#define BEGIN(name) ".type " name ", @function\n" name ":\n"
#define END(name) ".size " name ", . - " name "\n"
#define FUNCTION(name, body) BEGIN(name) body "\n" END(name)

__asm__(".text\n"
    FUNCTION("has_landing", "endbr64; push %rbx; mov %rdi, %rbx; nop; pop %rbx; ret")
    FUNCTION("has_immediate", "cmpl $0x12345678, has_landing(%rip); ret")
    FUNCTION("has_prefix", "cmpw $1, has_landing(%rip); ret")
    FUNCTION("has_branch", "test %rdi, %rdi; .byte 0x74, 1; nop; ret") /* clang -O0 would widen a jz. */
    FUNCTION("has_call", "push %rax; call has_landing; pop %rax; ret")
    FUNCTION("has_slot_call", "push %rax; call *has_landing(%rip); pop %rax; ret")
    FUNCTION("has_padding", "ret") ".nops 7\n"
    FUNCTION("lacks_padding", "ret")
    FUNCTION("is_entered", "xor %eax, %eax; 1: inc %eax; dec %edi; jnz 1b; ret")
    FUNCTION("loops", "endbr64; 1: sub $1000, %edi; jg 1b; ret")
    FUNCTION("is_entered_coldly", "push %rbx; .Lback: test %edi, %edi; js is_entered_coldly.cold; pop %rbx; ret")
    FUNCTION("is_entered_coldly.cold", "neg %edi; jmp .Lback")
    FUNCTION("is_entered_by_table", "push %rbx; .Lcase: inc %edi; inc %edi; lea .Ltable(%rip), %rdx;"
             "movslq (%rdx,%rdi,4), %rax; add %rdx, %rax; jmp *%rax; .Llast: pop %rbx; ret")
    FUNCTION("is_entered_past_junk", "xor %eax, %eax; 1: inc %eax; inc %eax; .byte 0x06; jnz 1b; ret")
    BEGIN("has_two_entries") "xor %esi, %esi\n" BEGIN("second_entry") "lea 1(%rsi), %rax; ret\n"
    END("has_two_entries")
    FUNCTION("calls_pointer", "push %rax; call *%rdi; pop %rax; pop %rax; ret")
    FUNCTION("counts", "jrcxz 1f; .nops 8; 1: ret")
    FUNCTION("transacts", "xbegin 1f; 1: ret")
    FUNCTION("is_junk", ".byte 0x06; .nops 8; ret")
    FUNCTION("calls_a_caller", "call calls_pointer; ret")
    FUNCTION("ignores_second", "test %rdi, %rdi; jz 1f; mov $48, %esi; jmp has_call; 1: ret")
    ".section .rodata\n.Ltable: .long .Llast - .Ltable, .Lcase - .Ltable\n.text\n");
// clang-format on

static struct plan_patch patch_of(struct module_code *code, const char *name)
{
    struct plan_patch patch;
    assert_null(displace_entry(code, module_code_find(code, name), NULL, &patch));
    return patch;
}

static void instructions_move_with_their_fixups(void **state)
{
    static const struct {
        const char *name;
        uint8_t skipped, size;
        struct plan_step last;
    } cases[] = {
        {"has_landing", 4, 5, {1, PLAN_FIXUP_NONE, 0}},
        {"has_immediate", 0, 10, {10, PLAN_FIXUP_REL32, 2}},
        {"has_prefix", 0, 8, {8, PLAN_FIXUP_REL32, 3}},
        {"has_branch", 0, 5, {2, PLAN_FIXUP_BRANCH8, 0}},
        {"has_call", 0, 6, {5, PLAN_FIXUP_CALL32, 1}},
        {"has_slot_call", 0, 7, {6, PLAN_FIXUP_CALL_SLOT, 2}},
        {"has_padding", 0, 8, {7, PLAN_FIXUP_NONE, 0}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct plan_patch patch = patch_of(*state, cases[i].name);
        assert_int_equal(patch.address,
                         module_code_find(*state, cases[i].name)->start + cases[i].skipped);
        assert_int_equal(patch.size, cases[i].size);
        assert_memory_equal(&patch.steps[patch.step_count - 1], &cases[i].last,
                            sizeof cases[i].last);
    }
}

static void unsafe_entries_are_refused_with_the_reason(void **state)
{
    static const char *const cases[][2] = {
        {"lacks_padding", "*too short*"},
        {"is_entered", "*a jump into*"},
        {"loops", "loops back*"},
        {"is_entered_coldly", "*a jump into*"},
        {"is_entered_by_table", "*a jump into*"},
        {"is_entered_past_junk", "*a jump into*"},
        {"has_two_entries", "*another symbol*"},
        {"calls_pointer", "*cannot be moved"},
        {"counts", "*cannot be moved"},
        {"transacts", "*cannot be moved"},
        {"is_junk", "*cannot be decoded"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct plan_patch patch;
        const char *refusal =
            displace_entry(*state, module_code_find(*state, cases[i][0]), NULL, &patch);
        if (!refusal || !g_pattern_match_simple(cases[i][1], refusal))
            fail_msg("%s %s", cases[i][0], refusal ? refusal : "was not refused");
    }
}

static void only_an_unknown_call_frees_the_registers(void **state)
{
    assert_true(displace_must_keep_registers(*state, module_code_find(*state, "has_call")));
    assert_false(displace_must_keep_registers(*state, module_code_find(*state, "calls_a_caller")));
}

static void an_argument_that_no_path_reads_is_unused(void **state)
{
    const struct function *function = module_code_find(*state, "ignores_second");
    assert_false(argument_is_unused(*state, function, 1));
    assert_true(argument_is_unused(*state, function, 2));
    /* The callee may read it. */
    assert_false(argument_is_unused(*state, function, 3));
}
#endif

/* The words are what GNU as makes of the instructions beside them. */
static void aarch64_is_decoded_on_any_host(void **state)
{
    (void)state;
    static const struct {
        uint32_t word;
        enum instruction_kind kind;
        uint64_t target, data;
    } cases[] = {
        {0x17fffffe, INSTRUCTION_JUMP, 0xff8, 0},      /* b .-8 */
        {0x94000004, INSTRUCTION_CALL, 0x1010, 0},     /* bl .+16 */
        {0x54ffffe1, INSTRUCTION_BRANCH, 0xffc, 0},    /* b.ne .-4 */
        {0xb4000040, INSTRUCTION_BRANCH, 0x1008, 0},   /* cbz x0, .+8 */
        {0x3717ffe0, INSTRUCTION_BRANCH, 0xffc, 0},    /* tbnz w0, #2, .-4 */
        {0x30000020, INSTRUCTION_PLAIN, 0, 0x1005},    /* adr x0, .+5 */
        {0x58000040, INSTRUCTION_PLAIN, 0, 0x1008},    /* ldr x0, .+8 */
        {0xd61f0200, INSTRUCTION_INDIRECT_JUMP, 0, 0}, /* br x16 */
        {0xd63f0020, INSTRUCTION_INDIRECT_CALL, 0, 0}, /* blr x1 */
        {0xd65f03c0, INSTRUCTION_RETURN, 0, 0},        /* ret */
        {0xd503245f, INSTRUCTION_LANDING, 0, 0},       /* bti c */
        {0xf8e00020, INSTRUCTION_PLAIN, 0, 0},         /* ldaddal x0, x0, [x1] */
    };
    struct decoder *decoder = decoder_create(EM_AARCH64);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct instruction decoded;
        assert_true(decoder_decode(decoder, (const uint8_t *)&cases[i].word, 4, 0x1000, &decoded));
        assert_int_equal(decoded.kind, cases[i].kind);
        assert_int_equal(decoded.target, cases[i].target);
        assert_int_equal(decoded.data, cases[i].data);
    }
    decoder_destroy(decoder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
#ifdef __x86_64__
        cmocka_unit_test(instructions_move_with_their_fixups),
        cmocka_unit_test(unsafe_entries_are_refused_with_the_reason),
        cmocka_unit_test(only_an_unknown_call_frees_the_registers),
        cmocka_unit_test(an_argument_that_no_path_reads_is_unused),
#endif
        cmocka_unit_test(aarch64_is_decoded_on_any_host),
    };
    return cmocka_run_group_tests(tests, open_self, close_self);
}

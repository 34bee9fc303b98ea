/* Random seccomp filters, judged here and run by the kernel. */
#include "process/inject/bpf.h"

#include <glib.h>
#include <setjmp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { PROLOGUE = 7, LENGTH = PROLOGUE + 14, ROUNDS = 300, SMALL = 8 };
enum { ARGUMENTS_AT = offsetof(struct seccomp_data, args), CANNOT_FILTER = 77 };

static struct sock_filter random_step(GRand *random, int left)
{
    static const uint16_t sums[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_DIV, BPF_AND, BPF_OR, BPF_XOR};
    static const uint16_t tests[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    uint16_t source = g_rand_boolean(random) ? BPF_X : BPF_K;
    uint32_t k = g_rand_int_range(random, 1, SMALL);
    uint8_t near = g_rand_int_range(random, 0, MIN(left, 3));
    struct sock_filter jump = {BPF_JMP | tests[g_rand_int(random) % 4] | source, near,
                               g_rand_int_range(random, 0, left), k};
    const struct sock_filter choices[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ARGUMENTS_AT + k % 2 * 8),
        BPF_STMT(BPF_ALU | sums[g_rand_int(random) % G_N_ELEMENTS(sums)] | source, k),
        BPF_STMT(BPF_ALU | (source ? BPF_LSH : BPF_RSH), k % 3),
        BPF_STMT(BPF_ALU | BPF_NEG, 0),
        BPF_STMT(source ? BPF_ST : BPF_STX, 0),
        BPF_STMT((source ? BPF_LD : BPF_LDX) | BPF_MEM, 0),
        BPF_STMT((source ? BPF_LD : BPF_LDX) | BPF_IMM, k),
        BPF_STMT(BPF_MISC | (source ? BPF_TAX : BPF_TXA), 0),
        BPF_STMT(BPF_JMP | BPF_JA, near),
        jump,
        jump,
    };
    return choices[g_rand_int(random) % G_N_ELEMENTS(choices)];
}

static bool survives(struct sock_filter *code, long first, long second)
{
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){LENGTH, code}) != 0)
            _exit(CANNOT_FILTER);
        syscall(SYS_getppid, first, second);
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_false(WIFEXITED(status) && WEXITSTATUS(status) == CANNOT_FILTER);
    return status == 0;
}

static void verdicts_agree_with_the_kernel(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int survivals = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct sock_filter code[LENGTH] = {BPF_STMT(BPF_ST, 0),
                                           BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                           BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getppid, 1, 0),
                                           BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
                                           BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ARGUMENTS_AT),
                                           BPF_STMT(BPF_MISC | BPF_TAX, 0),
                                           BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ARGUMENTS_AT + 8),
                                           [LENGTH - 3] = BPF_JUMP(BPF_JMP | BPF_JSET, 2, 0, 1),
                                           BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
                                           BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
        for (int i = PROLOGUE; i < LENGTH - 3; i++)
            code[i] = random_step(random, LENGTH - i - 1);
        uint32_t first = g_rand_int(random) % SMALL, second = g_rand_int(random) % SMALL;
        struct bpf_word call[BPF_CALL_WORDS] = {{SYS_getppid, true},
                                                [ARGUMENTS_AT / 4] = {first, true},
                                                [ARGUMENTS_AT / 4 + 2] = {second, true}};
        bool lives = survives(code, first, second);
        survivals += lives;
        assert_int_equal(bpf_is_harmless(code, LENGTH, call), lives);
        call[ARGUMENTS_AT / 4 + 2] = (struct bpf_word){second + 1, false};
        assert_true(lives || !bpf_is_harmless(code, LENGTH, call));
    }
    assert_in_range(survivals, ROUNDS / 4, ROUNDS * 3 / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(verdicts_agree_with_the_kernel)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

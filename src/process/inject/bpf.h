/* Runs a seccomp filter on a system call of which only some words are known. */
#ifndef PROCESS_INJECT_BPF_H
#define PROCESS_INJECT_BPF_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bpf_word {
    uint32_t value;
    bool is_known;
};

enum { BPF_CALL_WORDS = sizeof(struct seccomp_data) / sizeof(uint32_t) };

/* Whether the filter is sure to let the call run or fail plainly, whatever the unknown words are.
 * `call` is laid out as struct seccomp_data. */
bool bpf_is_harmless(const struct sock_filter *code, size_t length,
                     const struct bpf_word call[BPF_CALL_WORDS]);

#endif

/* One thread's recent whole stacks, recognised by their witnesses alone, with no unwinding.
 *
 * A search starts from the caller's pc and sp. Stacks that share those are told apart by the
 * first word that differs, which picks the next slot to try.
 */
#ifndef RECORDER_UNWIND_MEMO_H
#define RECORDER_UNWIND_MEMO_H

#include "recorder/compiler.h"
#include "recorder/unwind/trail.h"

/* Where an allocation is booked. */
struct posting {
    struct ledger_account *account;
    uint32_t site; /* As the shadow numbers it. */
};

enum { MEMO_GROUP = 4, MEMO_PROBES = 8 };

struct memo_group {
    int32_t offsets[MEMO_GROUP]; /* From sp. */
    uintptr_t values[MEMO_GROUP];
};

struct memo_record {
    uintptr_t tag, sp; /* The tag is the pc and the kind of call. */
    uintptr_t fp;      /* Only if `needs_fp`. */
    struct ledger_account *account;
    uint32_t site;
    uint16_t group_count;
    bool needs_fp;
    struct memo_group groups[]; /* Leaf first. */
};

struct memo {
    struct memo_record **slots;
    unsigned shift;               /* Turns a key into a slot's index. */
    struct memo_record **vacancy; /* Where the latest failed search ended. */
    size_t count, size;
    char *next; /* Records follow the slots. */
};

bool memo_init(struct memo *memo);
void memo_deinit(struct memo *memo);
void memo_clear(struct memo *memo);

/* Remembers the trail's stack, for which memo_find() has just failed. */
void memo_add(struct memo *memo, const struct trail *trail, unsigned call, struct posting posting);

static ALWAYS_INLINE uintptr_t memo_tag(uintptr_t pc, unsigned call)
{
    /* The top byte of a signed return address is left to tags, and code has none. */
    return pc ^ (uintptr_t)call << 56;
}

/* Returns zero if every witness holds, and otherwise a hash of the first that does not. */
static ALWAYS_INLINE uintptr_t memo_compare(const struct memo_record *record, uintptr_t sp)
{
    const struct memo_group *end = record->groups + record->group_count;
    for (const struct memo_group *group = record->groups; group != end; group++) {
#pragma GCC unroll 4
        for (int i = 0; i < MEMO_GROUP; i++) {
            uintptr_t word = *(const uintptr_t *)(sp + group->offsets[i]);
            if (UNLIKELY(word != group->values[i]))
                return (word + (uintptr_t)group) << 1 | 1;
        }
    }
    return 0;
}

static ALWAYS_INLINE const struct memo_record *memo_find(struct memo *memo, struct position at,
                                                         unsigned call)
{
    uintptr_t tag = memo_tag(at.pc, call);
    uint64_t key = tag ^ at.sp << 20;
    struct memo_record **slot = NULL;
    for (int probe = 0; probe < MEMO_PROBES; probe++) {
        key *= UINT64_C(0x9e3779b97f4a7c15);
        slot = &memo->slots[key >> memo->shift];
        const struct memo_record *record = *slot;
        if (UNLIKELY(!record))
            break;
        if (UNLIKELY(record->tag != tag || record->sp != at.sp))
            continue;
        uintptr_t difference =
            record->needs_fp && record->fp != at.fp ? at.fp | 1 : memo_compare(record, at.sp);
        if (LIKELY(!difference))
            return record;
        key += difference;
    }
    memo->vacancy = slot;
    return NULL;
}

#endif

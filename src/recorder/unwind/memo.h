/* One thread's recent whole stacks, recognised by their witnesses alone, with no unwinding.
 *
 * A guess tries one record: the one that last came at this pc and sp, after the same stack and for
 * a size of the same order. A search starts from the pc and sp alone. Stacks that share those are
 * told apart by the first word that differs, which picks the next slot to try.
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

enum { MEMO_GROUP = 4, MEMO_GUESS_BITS = 10 };

struct memo_group {
    int32_t offsets[MEMO_GROUP]; /* From sp. */
    uintptr_t values[MEMO_GROUP];
};

struct memo_record {
    uintptr_t tag, sp; /* The tag is the pc and the kind of call. */
    uintptr_t fp;      /* Only if `needs_fp`. */
    struct ledger_account *account;
    uint32_t site;
    uint16_t size; /* In bytes, with the groups, of which there is at least one. */
    bool needs_fp;
    struct memo_group groups[]; /* Leaf first. */
};

/* A record is named by its place in `memory`. The one at zero is empty, and matches nothing. */
struct memo {
    char *memory;     /* The empty record, the slots, and then the records. */
    uint32_t context; /* The latest record's place, plus the order of each size since. */
    uint32_t size, used, count;
    uint32_t *vacancy; /* Where the latest failed search ended. */
    uint32_t clock;    /* The bytes that all offers would have taken. It wraps. */
    uint32_t *offers;  /* By site: the clock after its latest offer, or zero. */
    size_t offer_capacity;
    uint32_t guesses[1 << MEMO_GUESS_BITS];
};

bool memo_init(struct memo *memo);
void memo_deinit(struct memo *memo);
void memo_clear(struct memo *memo);

/* Returns NULL for a stack that is not here. */
const struct memo_record *memo_search(struct memo *memo, unsigned call, uintptr_t pc, uintptr_t sp,
                                      uintptr_t fp);

/* Offers the trail's stack, for which memo_search() has just failed. Only one that comes again
 * soon is kept. `id` is a small number for its site. */
void memo_offer(struct memo *memo, const struct trail *trail, unsigned call, struct posting posting,
                uint32_t id);

static ALWAYS_INLINE uintptr_t memo_tag(uintptr_t pc, unsigned call)
{
    /* The top byte of a signed return address is left to tags, and code has none. */
    return pc ^ (uintptr_t)call << 56;
}

static ALWAYS_INLINE uint32_t *memo_guess_of(struct memo *memo, uintptr_t tag, uintptr_t sp)
{
    uint32_t key = ((uint32_t)tag + (uint32_t)sp * 0x2f0b4c47U) ^ memo->context << 7;
    return &memo->guesses[key * 0x9e3779b1U >> (32 - MEMO_GUESS_BITS)];
}

/* Returns zero if the record is this stack's, and otherwise a hash of the first difference. */
static ALWAYS_INLINE uintptr_t memo_compare(const struct memo_record *record, struct position at)
{
    if (UNLIKELY(record->needs_fp && record->fp != at.fp))
        return at.fp | 1;
    const struct memo_group *group = record->groups;
    const void *end = (const char *)record + record->size;
    do {
#pragma GCC unroll 4
        for (int i = 0; i < MEMO_GROUP; i++) {
            uintptr_t word = *(const uintptr_t *)(at.sp + group->offsets[i]);
            if (UNLIKELY(word != group->values[i]))
                return (word + (uintptr_t)group) << 1 | 1;
        }
    } while (++group != end);
    return 0;
}

/* Returns NULL if the guess is wrong. */
static ALWAYS_INLINE const struct memo_record *memo_guess(struct memo *memo, struct position at,
                                                          unsigned call, uint32_t size)
{
    uintptr_t tag = memo_tag(at.pc, call);
    memo->context += 31 ^ __builtin_clz(size | 1);
    uint32_t place = *memo_guess_of(memo, tag, at.sp);
    const struct memo_record *record = (const void *)(memo->memory + place);
    if (UNLIKELY(record->tag != tag || record->sp != at.sp || memo_compare(record, at)))
        return NULL;
    memo->context = place;
    return record;
}

#endif

/* One thread's recent whole stacks, recognised by their witnesses alone, with no unwinding.
 *
 * A guess tries one record: the one that last came at this pc and sp, after the same stack and for
 * a size of the same order. A search starts from the pc and sp alone. Stacks that share those are
 * told apart by the first word that differs, which picks the next slot to try.
 *
 * Where most stacks are rare, as in a compiler, the misses cost more than the hits save. The memo
 * then rests, twice as long each time until it does well again.
 */
#ifndef RECORDER_UNWIND_MEMO_H
#define RECORDER_UNWIND_MEMO_H

#include "arch.h"
#include "recorder/unwind/trail.h"

/* Where an allocation is booked. */
struct attribution {
    struct ledger_account *account; /* NULL while the site still lacks its Python stack. */
    uint32_t site;                  /* As the shadow numbers it. */
};

/* Is set in a `call` that came through CPython's own allocators, and so holds the GIL. */
enum { PYTHON_CALL = 1 << 8 };

enum { MEMO_GUESS_BITS = 10, MEMO_UNROLLED = 32, MEMO_NOT_QUICK };

struct __attribute__((packed, aligned(4))) memo_witness {
    int32_t offset; /* From sp. */
    uintptr_t value;
};

struct memo_record {
    uintptr_t tag, sp; /* The tag is the pc and the kind of call. */
    uintptr_t fp;      /* Only if `needs_fp`. */
    struct ledger_account *account;
    uint32_t site;
    uint32_t head; /* shadow_head_of_site() */
    uint16_t witness_count;
    bool needs_fp;
    uint8_t quick_count;             /* The same count, or MEMO_NOT_QUICK. */
    struct memo_witness witnesses[]; /* Root first. */
};

/* A record is named by its place in `memory`. The one at zero is empty, and matches nothing. */
struct memo {
    char *memory;          /* The empty record, the slots, and then the records. */
    uint32_t context;      /* The latest record's address, plus the order of each size since. */
    uint32_t hits, misses; /* Since it was last judged. */
    uint32_t rest;         /* So many more stacks are neither searched for nor offered. */
    uint32_t doublings;    /* Of the next rest. */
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
void memo_offer(struct memo *memo, const struct trail *trail, unsigned call,
                struct attribution attribution, uint32_t id);

static ALWAYS_INLINE uintptr_t memo_tag(uintptr_t pc, unsigned call)
{
    /* The top byte of a signed return address is left to tags, and code has none. */
    return pc ^ (uintptr_t)call << 56 ^ (uintptr_t)(call & PYTHON_CALL) << 54;
}

static ALWAYS_INLINE size_t memo_guess_index(uint32_t context, uintptr_t pc, uintptr_t sp)
{
    return ((context ^ (uint32_t)pc) + (uint32_t)sp) * UINT32_C(0x9e3779b1) >>
           (32 - MEMO_GUESS_BITS);
}

#define MEMO_CHECK(index)                                                                          \
    word = *(const uintptr_t *)(sp + record->witnesses[index].offset);                             \
    if (UNLIKELY(word != record->witnesses[index].value))                                          \
        return (word + (index)) << 1 | 1;
#define MEMO_CASE(index)                                                                           \
    __attribute__((fallthrough));                                                                  \
    case (index) + 1:                                                                              \
        MEMO_CHECK(index)
#define MEMO_4_CASES(n) MEMO_CASE((n) + 3) MEMO_CASE((n) + 2) MEMO_CASE((n) + 1) MEMO_CASE(n)
#define MEMO_16_CASES(n)                                                                           \
    MEMO_4_CASES((n) + 12) MEMO_4_CASES((n) + 8) MEMO_4_CASES((n) + 4) MEMO_4_CASES(n)

/* Returns zero if the record is this stack's, and otherwise a hash of the first difference.
 * One jump into a straight run of checks costs less than the branches of a loop. */
static ALWAYS_INLINE uintptr_t memo_compare(const struct memo_record *record, uintptr_t sp,
                                            const uintptr_t *fp)
{
    uintptr_t word;
    size_t count = record->quick_count;
again:
    switch (count) {
    default:
        __builtin_unreachable();
    case MEMO_NOT_QUICK:
        if (record->needs_fp && record->fp != *fp)
            return *fp | 1;
        count = record->witness_count;
        if (count <= MEMO_UNROLLED)
            goto again;
        /* Up to three may be checked again below. */
        for (size_t left = count; left > MEMO_UNROLLED; left -= 4) {
            MEMO_CHECK(left - 1) MEMO_CHECK(left - 2) MEMO_CHECK(left - 3) MEMO_CHECK(left - 4)
        }
        MEMO_16_CASES(16)
        MEMO_16_CASES(0)
        __attribute__((fallthrough));
    case 0:
        return 0;
    }
}

/* Returns this stack's record if the guess is right, or else NULL. */
static ALWAYS_INLINE const struct memo_record *memo_guess(struct memo *memo, unsigned call,
                                                          uint32_t size, uintptr_t pc, uintptr_t sp,
                                                          const uintptr_t *fp)
{
    size_t index = memo_guess_index(memo->context + arch_order_of(size), pc, sp);
    const struct memo_record *record = (const void *)(memo->memory + memo->guesses[index]);
    if (UNLIKELY(record->tag != memo_tag(pc, call) || record->sp != sp ||
                 memo_compare(record, sp, fp)))
        return NULL;
    memo->context = (uint32_t)(uintptr_t)record;
    memo->hits++;
    ASSUME(record);
    return record;
}

/* Before a search, so that it can teach the next guess. */
static ALWAYS_INLINE void memo_note_size(struct memo *memo, uint32_t size)
{
    if (!memo->rest)
        memo->context += arch_order_of(size);
}

/* Call for each stack that the guess has missed. If it says so, neither search nor offer. */
static ALWAYS_INLINE bool memo_sits_out(struct memo *memo)
{
    if (!memo->rest)
        return false;
    memo->rest--;
    return true;
}

#endif

#include "recorder/accounting/bad_free.h"

#include "recorder/accounting/blocks.h"
#include "recorder/libc/libc.h"
#include "recorder/support/os.h"
#include "recorder/support/spare_stack.h"

/* A note costs a search and an unwind, and a program that lives through this many has blocks that
 * the recorder does not see. */
enum { MOST_NOTES = 16, MOST_EXCUSED = 4096, MOST_MODULES = 1 << 16 };

static _Atomic uint32_t notes_begun, notes_excused;

/* These need the process's lock. */
static uint32_t standing_serial;
static enum ledger_pointer standing_kind;
static bool standing_may_be_reentry;
/* The allocator has accepted such a pointer, so the next may be sound too. */
static bool was_accepted[LEDGER_POINTER_KINDS];

struct suspect {
    struct ledger_bad_free note;
    uintptr_t earlier_pc;
    struct process *process;
    uint32_t serial;
    bool may_be_reentry;
};

/* Counts the return addresses that a mark may stand for, and gives one of them. That is zero if
 * another module may have been there at the time. */
static int find_callers(uint32_t mark, const void *block, uintptr_t *pc)
{
    uintptr_t low_bits = shadow_mark_caller(mark, block);
    int count = 0;
    /* Another thread may be unloading something, so every link is probed. */
    const struct link_map *link = libc_first_module();
    for (int i = 0; mark && i < MOST_MODULES && os_range_readable((uintptr_t)link, sizeof *link);
         i++) {
        uintptr_t candidate = link->l_addr + ((low_bits - link->l_addr) & SHADOW_MARK_CALLER_MASK);
        struct loaded_module module;
        const Elf64_Phdr *segment = loaded_find(candidate - 1, &module) && module.link_map == link
                                        ? loaded_header_at(&module, candidate - 1)
                                        : NULL;
        if (segment && segment->p_flags & PF_X &&
            os_range_readable(candidate - ARCH_LONGEST_CALL, ARCH_LONGEST_CALL) &&
            arch_may_follow_call(candidate)) {
            *pc = shadow.has_seen_unload && loaded_came_later(&module) ? 0 : candidate;
            count++;
        }
        link = link->l_next;
    }
    return count;
}

/* A large granule's mark is often a neighbour's. */
static bool has_own_mark(const void *block, struct shadow_marks marks)
{
    uintptr_t pc;
    return marks.small || marks.fine || find_callers(marks.large, block, &pc);
}

static bool is_on_own_stack(uintptr_t address)
{
    struct bounds bounds;
    bounds_init(&bounds);
    bounds_start(&bounds, (uintptr_t)&bounds);
    return range_holds(bounds.own, address);
}

/* A mark within a live block is older than that block, and says nothing of it. */
static enum ledger_pointer classify(const void *block, struct shadow_marks marks,
                                    struct suspect *suspect)
{
    uintptr_t address = shadow_coarse_key((uintptr_t)block);
    if (is_on_own_stack(address))
        return LEDGER_POINTER_STACK;
    uintptr_t start = shadow_enclosing(block);
    if (start && start != address) {
        struct shadow_block enclosing = shadow_peek((const void *)start);
        suspect->note.block_site = enclosing.site;
        suspect->note.block_size = enclosing.size;
        suspect->note.offset = address - start;
        return LEDGER_POINTER_INSIDE;
    }
    uintptr_t pc = 0;
    int callers = (find_callers(marks.small, block, &pc) ?: find_callers(marks.large, block, &pc)) +
                  find_callers(marks.fine, block, &pc);
    suspect->earlier_pc = callers == 1 ? pc : 0;
    if (callers)
        return LEDGER_POINTER_FREED;
    struct loaded_module module;
    return loaded_find(address, &module) ? LEDGER_POINTER_GLOBAL : LEDGER_POINTER_UNKNOWN;
}

static uint32_t ledger_site_id(const struct process *process, uint32_t site)
{
    return site > process->site_base ? site - process->site_base : 0;
}

static void write_note(void *argument)
{
    struct suspect *suspect = argument;
    struct process *process = suspect->process;
    struct ledger_bad_free *note = &suspect->note;
    if (!process_lock(process))
        return;
    note->site = ledger_site_id(process, note->site);
    note->block_site = ledger_site_id(process, note->block_site);
    if (suspect->earlier_pc) {
        struct known_module module = process_module_at(process, suspect->earlier_pc - 1);
        note->earlier_frame =
            frames_intern(&process->frames, &process->image, &module, suspect->earlier_pc);
    }
    if (was_accepted[note->pointer])
        *note = (struct ledger_bad_free){LEDGER_POINTER_UNKNOWN, note->resizes, .site = note->site};
    /* A handler of the crash may free things too, and must not displace its cause. */
    struct ledger_image *image = process->image.shared;
    if (note->pointer != LEDGER_POINTER_UNKNOWN || !(image->flags & LEDGER_IMAGE_FREEING)) {
        atomic_fetch_and(&image->flags, ~(uint32_t)LEDGER_IMAGE_FREEING);
        image->bad_free = *note;
        atomic_fetch_or(&image->flags, LEDGER_IMAGE_FREEING);
        standing_serial = suspect->serial;
        standing_kind = note->pointer;
        standing_may_be_reentry = suspect->may_be_reentry;
    }
    process_unlock();
}

static COLD uint32_t note_suspect(const void *block, struct shadow_marks marks, bool resizes,
                                  bool may_be_reentry)
{
    struct suspect suspect = {
        .note.resizes = resizes, .serial = ++notes_begun, .may_be_reentry = may_be_reentry};
    suspect.note.pointer = classify(block, marks, &suspect);
    /* Freeing what it inherited unseen must not cost a forked child an image. */
    if (suspect.note.pointer == LEDGER_POINTER_UNKNOWN && !process_current())
        return 0;
    struct thread *thread = thread_enter();
    if (!thread)
        return 0;
    suspect.process = thread->process;
    suspect.note.site = attribution_find(thread, LEDGER_CALL_MALLOC, CALLER).site;
    spare_stack_call(write_note, &suspect);
    thread_leave(thread);
    return suspect.serial;
}

uint32_t bad_free_begin(const void *block, uintptr_t hook)
{
    if (!block || tls.muted || shadow.sparse || bad_free_is_passed_on(block, hook))
        return 0;
    /* A patched free may call itself, as glibc 2.42's does once it has made a thread's cache. */
    bool may_be_reentry = hook > (HOOK_OF_PYTHON | HOOK_RESIZES) &&
                          tls.handed_on == ((uintptr_t)block ^ hook << HOOK_SHIFT);
    bad_free_hand_on(block, hook);
    /* The shadow takes the first few bytes of a block for its start. */
    bool is_aligned = (uintptr_t)block % sizeof(uint64_t) == 0;
    if (notes_begun - notes_excused >= MOST_NOTES || (is_aligned && shadow_peek(block).flags))
        return 0;
    struct shadow_marks marks = is_aligned ? shadow_marks_at(block) : (struct shadow_marks){0};
    /* Where recording began in mid-run, any other pointer may be an older block. */
    if ((shadow.has_gaps && !has_own_mark(block, marks)) || !fork_page || !process_is_recorded())
        return 0;
    return note_suspect(block, marks, hook & HOOK_RESIZES, may_be_reentry);
}

void bad_free_end(uint32_t serial)
{
    struct process *process = process_current();
    if (!process || !process_lock(process))
        return;
    if (standing_serial == serial) {
        atomic_fetch_and(&process->image.shared->flags, ~(uint32_t)LEDGER_IMAGE_FREEING);
        if (standing_may_be_reentry && notes_excused < MOST_EXCUSED)
            notes_excused++;
        else
            was_accepted[standing_kind] = true;
    }
    process_unlock();
}

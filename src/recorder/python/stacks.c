#include "recorder/python/stacks.h"

#include "recorder/python/trail.h"
#include "recorder/support/memory.h"

bool python_stands_behind(const struct trail *trail)
{
    const struct ledger_python *python = &interpreter.description;
    if (python->state != LEDGER_PYTHON_FOLLOWED || !trail->depth)
        return false;
    for (size_t depth = trail->depth; depth > 0; depth--)
        if (ledger_python_evaluates(python,
                                    arch_strip_return_address(trail->frames[depth].at.pc) - 1))
            return true;
    /* Unwinding ended in generated code, such as Numba's. */
    struct loaded_module root;
    return !interpreter.awaited.end &&
           !loaded_find(arch_strip_return_address(trail->frames[1].at.pc), &root);
}

static ALWAYS_INLINE uintptr_t innermost_frame(bool holds_gil)
{
    uintptr_t state = holds_gil ? interpreter.current_thread() : interpreter.own_thread();
    /* Finalizing frees the states of threads that run on without the GIL, but not their frames. */
    if (!state || (!holds_gil && interpreter.is_finalizing()))
        return 0;
    uintptr_t frame = python_word(state, interpreter.layout.thread.frame);
    if (!holds_gil) {
        atomic_thread_fence(memory_order_acquire);
        if (interpreter.is_finalizing())
            return 0;
    }
    return interpreter.layout.thread.then < 0 ? frame
                                              : python_word(frame, interpreter.layout.thread.then);
}

static NOINLINE uint32_t intern_frame(struct process *process, struct python_place place)
{
    if (!process_lock(process))
        return 0;
    uint32_t frame = python_codes_intern(&process->python_codes, &process->image, place);
    process_unlock();
    return frame;
}

static ALWAYS_INLINE uint32_t frame_at(struct thread *thread, struct python_place place)
{
    uint32_t key = (uint32_t)place.offset << 1 | place.is_entry;
    uint32_t incarnation =
        atomic_load_explicit(interpreter_incarnation(place.code), memory_order_relaxed);
    struct known_place *known =
        &thread->python->places[(place.code + key) * UINT64_C(0x9e3779b97f4a7c15) >>
                                (64 - PYTHON_PLACE_BITS)];
    if (UNLIKELY(known->code != place.code || known->offset_and_entry != key ||
                 known->incarnation != incarnation || !known->frame))
        *known = (struct known_place){place.code, key, incarnation,
                                      intern_frame(thread->process, place)};
    return known->frame;
}

static NOINLINE struct site_node intern_stack(struct process *process, struct site_node caller,
                                              uint32_t frame)
{
    if (!process_lock(process))
        return (struct site_node){0};
    struct site_node stack =
        sites_intern_python_stack(&process->sites, &process->image, caller, frame);
    process_unlock();
    return stack;
}

static ALWAYS_INLINE struct site_node node_of(const struct thread *thread, size_t depth)
{
    const struct python_step *step = &thread->python->steps[depth];
    return (struct site_node){step->stack, step->place,
                              site_tree_cell(&thread->process->sites.python_tree, step->place)};
}

static NOINLINE HOT bool intern_steps(struct thread *thread)
{
    struct python_trail *trail = thread->python;
    const struct site_tree *tree = &thread->process->sites.python_tree;
    struct site_node stack = node_of(thread, trail->interned_depth);
    for (size_t depth = trail->interned_depth + 1; depth <= trail->depth; depth++) {
        struct python_place place = python_trail_place(trail, depth);
        if (place.code || place.is_entry) {
            uint32_t frame = frame_at(thread, place);
            if (UNLIKELY(!frame))
                return false;
            struct site_node found = site_tree_find(tree, stack, frame);
            stack = LIKELY(found.id) ? found : intern_stack(thread->process, stack, frame);
            if (UNLIKELY(!stack.id))
                return false;
        }
        trail->steps[depth].stack = stack.id;
        trail->steps[depth].place = stack.place;
        trail->interned_depth = depth;
    }
    return true;
}

static COLD bool create_trail(struct thread *thread)
{
    struct process *process = thread->process;
    if (!process_lock(process))
        return false;
    if (site_tree_make_room(&process->sites.python_tree))
        thread->python = memory_create(sizeof *thread->python);
    if (!thread->python)
        image_note_loss(&process->image, LEDGER_LOSS_NO_MEMORY);
    process_unlock();
    return thread->python;
}

static NOINLINE uint32_t intern_site(struct process *process, struct site_node stack,
                                     uint32_t native)
{
    if (!process_lock(process))
        return 0;
    uint32_t site = process_intern_python_site(process, stack, native);
    process_unlock();
    return site;
}

HOT uint32_t python_site(struct thread *thread, uint32_t native, unsigned call)
{
    uintptr_t leaf = innermost_frame(call & PYTHON_CALL);
    if (UNLIKELY(!leaf)) {
        if (interpreter.is_finalizing())
            interpreter_await();
        return native;
    }
    if (UNLIKELY(!thread->python) && !create_trail(thread))
        return 0;
    struct python_trail *trail = thread->python;
    python_trail_follow(trail, leaf);
    if (trail->interned_depth != trail->depth && !intern_steps(thread))
        return 0;
    struct site_node stack = node_of(thread, trail->depth);
    if (UNLIKELY(!stack.id))
        return native;
    struct process *process = thread->process;
    uint32_t id = site_tree_find(&process->sites.python_tree, stack,
                                 SITE_KEY_BIT | (native - process->site_base))
                      .id;
    return LIKELY(id) ? process->site_base + id : intern_site(process, stack, native);
}

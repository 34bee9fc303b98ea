#include "recorder/python/stacks.h"

#include "recorder/python/caches.h"
#include "recorder/support/memory.h"

static COLD bool create_caches(struct thread *thread)
{
    struct process *process = thread->process;
    if (!process_lock(process))
        return false;
    thread->python = memory_create(sizeof *thread->python);
    if (thread->python)
        python_trail_init(&thread->python->trail);
    else
        image_note_loss(&process->image, LEDGER_LOSS_NO_MEMORY);
    process_unlock();
    return thread->python;
}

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
        &thread->python
             ->places[(place.code + key) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - PLACE_BITS)];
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

static ALWAYS_INLINE struct site_node node_of(const struct thread *thread,
                                              const struct python_step *step)
{
    return (struct site_node){step->stack, step->place,
                              site_tree_cell(&thread->process->sites.python_tree, step->place)};
}

static bool takes_whole_stacks(const struct process *process)
{
    return image_kept_frames(&process->image) == LEDGER_WHOLE;
}

/* Adds a frame to a stack. Fails if it cannot be stored. */
static ALWAYS_INLINE bool extend(struct thread *thread, struct site_node *stack, uintptr_t frame)
{
    struct python_place place = python_place_of(frame);
    if (!place.code && !place.is_entry)
        return true;
    uint32_t id = frame_at(thread, place);
    if (UNLIKELY(!id))
        return false;
    struct site_node found = site_tree_find(&thread->process->sites.python_tree, *stack, id);
    *stack = LIKELY(found.id) || !takes_whole_stacks(thread->process)
                 ? found
                 : intern_stack(thread->process, *stack, id);
    return stack->id;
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

static uint32_t join(struct process *process, struct site_node stack, uint32_t native, bool is_cut)
{
    uint32_t id = site_tree_find(&process->sites.python_tree, stack,
                                 SITE_KEY_BIT | (native - process->site_base))
                      .id;
    if (LIKELY(id))
        return process->site_base + id;
    return is_cut || takes_whole_stacks(process) ? intern_site(process, stack, native) : 0;
}

/* Completes a shortcut that has its key, or clears it and fails. */
static NOINLINE HOT bool fill(struct thread *thread, struct shortcut *shortcut,
                              const struct python_step *caller, uintptr_t frame)
{
    struct site_node stack = node_of(thread, caller);
    bool is_stored = extend(thread, &stack, frame);
    if (is_stored && shortcut->native)
        is_stored = (stack.id = join(thread->process, stack, shortcut->native, false));
    shortcut->id = stack.id;
    shortcut->place = stack.place;
    if (UNLIKELY(!is_stored))
        *shortcut = (struct shortcut){0};
    return is_stored;
}

static ALWAYS_INLINE struct shortcut key_of(const struct python_caches *caches,
                                            const struct python_step *caller, uintptr_t frame,
                                            uint32_t native, enum python_frames kind)
{
    const struct python_layout *layout = &interpreter.layout;
    struct shortcut key = {.deaths = caches->deaths, .caller = caller->stack, .native = native};
    if (kind == FRAMES_3_9) {
        key.address = python_word(frame, layout->frame.code);
        key.detail = python_int(frame, layout->frame.position);
    } else {
        key.address = python_position(frame, layout, kind);
        key.detail = python_byte(frame, layout->frame.owner);
    }
    return key;
}

static ALWAYS_INLINE struct shortcut *slot_of(struct python_caches *caches, struct shortcut key)
{
    uint64_t sum =
        key.address + key.detail + ((uint64_t)key.caller << 36) + ((uint64_t)key.native << 20);
    return &caches->shortcuts[sum * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SHORTCUT_BITS)];
}

/* Returns NULL if the stack or the site cannot be stored. */
static ALWAYS_INLINE const struct shortcut *descend(struct thread *thread,
                                                    const struct python_step *caller,
                                                    uintptr_t frame, uint32_t native,
                                                    enum python_frames kind)
{
    struct shortcut key = key_of(thread->python, caller, frame, native, kind);
    struct shortcut *shortcut = slot_of(thread->python, key);
    if (LIKELY(shortcut->address == key.address && shortcut->caller == key.caller &&
               shortcut->native == native && shortcut->detail == key.detail &&
               shortcut->deaths == key.deaths))
        return shortcut;
    *shortcut = key;
    return fill(thread, shortcut, caller, frame) ? shortcut : NULL;
}

/* The leaf moves on between most calls, so it stays out of the trail. */
static ALWAYS_INLINE uint32_t site_below(struct thread *thread, uintptr_t leaf, uint32_t native,
                                         enum python_frames kind)
{
    const struct python_layout *layout = &interpreter.layout;
    struct python_trail *trail = &thread->python->trail;
    uintptr_t caller = python_word(leaf, layout->frame.previous);
    python_trail_follow(trail, caller, kind);
    struct python_step *step = &trail->steps[trail->interned_depth];
    for (const struct python_step *last = &trail->steps[trail->depth]; step != last; step++) {
        uintptr_t frame = step[1].frame;
        const struct shortcut *stack = descend(thread, step, frame, 0, kind);
        if (UNLIKELY(!stack))
            return 0;
        step[1].position = python_position(frame, layout, kind);
        if (kind == FRAMES_3_9)
            step[1].code = python_word(frame, layout->frame.code);
        step[1].stack = stack->id;
        step[1].place = stack->place;
    }
    trail->interned_depth = trail->depth;
    const struct shortcut *site = descend(thread, step, leaf, native, kind);
    return LIKELY(site) ? site->id : 0;
}

static NOINLINE uint32_t site_without_python(struct thread *thread, uint32_t native)
{
    if (interpreter.is_finalizing())
        interpreter_await();
    return join(thread->process, node_of(thread, &(struct python_step){0}), native, false);
}

HOT uint32_t python_site(struct thread *thread, uint32_t native, unsigned call)
{
    uintptr_t leaf = innermost_frame(call & PYTHON_CALL);
    if (UNLIKELY(!leaf))
        return site_without_python(thread, native);
    if (UNLIKELY(!thread->python) && !create_caches(thread))
        return 0;
    /* Relaxed: whoever reuses a code object's address has held the GIL since its death. */
    uint32_t deaths = atomic_load_explicit(&interpreter.deaths, memory_order_relaxed);
    if (UNLIKELY(thread->python->deaths != deaths)) {
        thread->python->deaths = deaths;
        thread->python->trail.interned_depth = 0;
    }
    if (interpreter.layout.minor == 11)
        return site_below(thread, leaf, native, FRAMES_3_11);
    return interpreter.layout.minor > 11 ? site_below(thread, leaf, native, FRAMES_3_12)
                                         : site_below(thread, leaf, native, FRAMES_3_9);
}

/* Returns the stack with one more frame, or none. */
static struct site_node add_frame(struct process *process, struct site_node stack, uint32_t frame)
{
    if (!stack.cell || !frame)
        return (struct site_node){0};
    struct site_node found = site_tree_find(&process->sites.python_tree, stack, frame);
    return found.id ? found : intern_stack(process, stack, frame);
}

uint32_t python_cut_site(struct thread *thread, uint32_t native, unsigned call, uint32_t kept)
{
    struct process *process = thread->process;
    uintptr_t frame = innermost_frame(call & PYTHON_CALL);
    if (frame && !thread->python)
        return 0;
    image_note_cut(&process->image);
    uint32_t marker = frame ? frame_at(thread, (struct python_place){.offset = -1}) : 0;
    uint32_t *ids = frame ? thread->python->cut : NULL;
    size_t count = 0;
    /* A frame without code does not count, though it may mark an entry. */
    for (size_t seen = 0; frame && kept && seen < PYTHON_CUT_ROOM - 1; seen++) {
        struct python_place place = python_place_of(frame);
        kept -= place.code != 0;
        if (place.code || place.is_entry)
            ids[count++] = frame_at(thread, place);
        frame = python_word(frame, interpreter.layout.frame.previous);
    }
    if (frame)
        ids[count++] = marker;
    struct site_node stack = node_of(thread, &(struct python_step){0});
    for (uint32_t caller = 0; count--; caller = ids[count])
        if (ids[count] != marker || caller != marker || !marker)
            stack = add_frame(process, stack, ids[count]);
    return stack.cell ? join(process, stack, native, true) : 0;
}

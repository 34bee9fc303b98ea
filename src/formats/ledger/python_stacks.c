#include "formats/ledger/python_stacks.h"

#include "base/pair_index.h"

#include <limits.h>

struct python_frame {
    struct frame_id frame; /* None if it only marks an entry. */
    bool is_entry;
};

struct step {
    struct stack_id native;
    uint32_t python;
    struct frame_id frames[2];
};

static GPtrArray *read_names(struct profile *profile, struct ledger_file *file,
                             const struct image *image, bool *sound)
{
    g_autoptr(GArray) stored = g_array_new(FALSE, FALSE, sizeof(struct ledger_bytes));
    *sound &= ledger_file_extend(file, image, LEDGER_PYTHON_NAMES, stored);
    GPtrArray *names = g_ptr_array_new();
    g_ptr_array_add(names, NULL);
    for (uint32_t i = 0; i < stored->len; i++) {
        g_autofree char *name =
            ledger_file_bytes(file, g_array_index(stored, struct ledger_bytes, i), PATH_MAX);
        *sound &= name != NULL;
        g_ptr_array_add(names, (char *)profile_intern(profile, name));
    }
    return names;
}

bool python_stacks_init(struct python_stacks *stacks, struct stack_merger *merger,
                        struct ledger_file *file, const struct image *image)
{
    struct profile *profile = merger->profile;
    *stacks = (struct python_stacks){merger,
                                     image->python,
                                     g_array_new(FALSE, FALSE, sizeof(struct python_frame)),
                                     g_array_new(FALSE, FALSE, sizeof(struct ledger_stack)),
                                     pair_index_create(),
                                     g_array_new(FALSE, FALSE, sizeof(struct step))};
    g_autoptr(GArray) stored = g_array_new(FALSE, FALSE, sizeof(struct ledger_python_frame));
    bool sound = ledger_file_extend(file, image, LEDGER_PYTHON_FRAMES, stored);
    g_autoptr(GPtrArray) names = read_names(profile, file, image, &sound);
    for (uint32_t i = 0; i < stored->len; i++) {
        struct ledger_python_frame raw = g_array_index(stored, struct ledger_python_frame, i);
        struct python_frame frame = {.is_entry = raw.is_entry};
        if (raw.name < names->len && raw.file < names->len && names->pdata[raw.name]) {
            struct location location = {.function = names->pdata[raw.name],
                                        .file = names->pdata[raw.file],
                                        .line = raw.line};
            frame.frame = stack_merger_add_python_frame(merger, location);
        }
        g_array_append_val(stacks->frames, frame);
    }
    sound &= ledger_file_extend(file, image, LEDGER_PYTHON_STACKS, stacks->stacks);
    for (uint32_t i = 0; i < stacks->stacks->len; i++) {
        struct ledger_stack stack = g_array_index(stacks->stacks, struct ledger_stack, i);
        if (stack.caller > i || stack.frame - 1 >= stacks->frames->len) {
            g_array_set_size(stacks->stacks, i);
            sound = false;
        }
    }
    return sound;
}

void python_stacks_deinit(struct python_stacks *stacks)
{
    g_clear_pointer(&stacks->frames, g_array_unref);
    g_clear_pointer(&stacks->stacks, g_array_unref);
    g_clear_pointer(&stacks->woven, g_hash_table_unref);
    g_clear_pointer(&stacks->pending, g_array_unref);
}

static bool is_evaluator(const struct python_stacks *stacks, struct frame_id id)
{
    const struct profile *profile = stacks->merger->profile;
    const struct frame *frame = profile_frame(profile, id);
    const struct module *module = profile_module(profile, frame->module);
    uint64_t from_start = module->bias + frame->address - 1 - module->start;
    const struct ledger_range *own = &stacks->python.module;
    return module->interpreter && module->end - module->start == own->end - own->start &&
           ledger_python_evaluates(&stacks->python, own->start + from_start);
}

struct stack_id python_stacks_weave(struct python_stacks *stacks, struct stack_id native,
                                    uint32_t python)
{
    if (python > stacks->stacks->len)
        return native;
    struct stack_id woven = {0};
    while (python && !(woven.index = pair_index_get(stacks->woven, native.index, python))) {
        struct stack leaf = *profile_stack(stacks->merger->profile, native);
        struct ledger_stack line = g_array_index(stacks->stacks, struct ledger_stack, python - 1);
        struct python_frame frame =
            g_array_index(stacks->frames, struct python_frame, line.frame - 1);
        struct step step = {native, python, {{0}, {0}}};
        bool takes_python = !native.index || is_evaluator(stacks, leaf.frame);
        if (takes_python) {
            step.frames[1] = frame.frame;
            python = line.caller;
        }
        if (!takes_python || frame.is_entry) {
            step.frames[0] = leaf.frame;
            native = leaf.caller;
        }
        g_array_append_val(stacks->pending, step);
    }
    woven = python ? woven : native;
    for (uint32_t i = stacks->pending->len; i-- > 0;) {
        const struct step *step = &g_array_index(stacks->pending, struct step, i);
        for (size_t k = 0; k < G_N_ELEMENTS(step->frames); k++)
            if (step->frames[k].index)
                woven = stack_merger_add(stacks->merger, (struct stack){woven, step->frames[k]});
        pair_index_put(stacks->woven, step->native.index, step->python, woven.index);
    }
    g_array_set_size(stacks->pending, 0);
    return woven;
}

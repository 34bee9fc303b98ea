#include "process/core/frozen.h"

#include <string.h>

enum { WORD = sizeof(uint64_t), LARGEST_ARGUMENTS = 2 << 20, LONGEST_ARGUMENT = 4096 };

/* Places in each machine's struct user_regs_struct, in words. */
enum { X86_CALL = 15, X86_PC = 16, X86_SP = 19, X86_FS_BASE = 21, X86_WORDS = 27 };
enum { ARM_SP = 31, ARM_PC = 32, ARM_WORDS = 34 };
/* And in the sets of vector registers, in bytes. */
enum { XMM_START = 160, XMM_END = 416, WIDE_START = 576, WIDE_END = 2688, ARM_VECTORS_END = 512 };

static void clear_thread(void *thread)
{
    g_array_unref(((struct frozen_thread *)thread)->registers);
}

static void clear_module(void *data)
{
    struct frozen_module *module = data;
    g_free(module->path);
    g_free(module->build_id);
    g_free(module->file);
}

void frozen_init(struct frozen_process *process)
{
    *process = (struct frozen_process){
        .threads = g_array_new(FALSE, FALSE, sizeof(struct frozen_thread)),
        .modules = g_array_new(FALSE, FALSE, sizeof(struct frozen_module)),
        .auxv = g_array_new(FALSE, FALSE, sizeof(Elf64_auxv_t)),
        .missing = g_ptr_array_new_with_free_func(g_free),
        .notes = g_ptr_array_new_with_free_func(g_free),
    };
    g_array_set_clear_func(process->threads, clear_thread);
    g_array_set_clear_func(process->modules, clear_module);
}

void frozen_deinit(struct frozen_process *process)
{
    address_space_close(&process->space);
    g_clear_pointer(&process->threads, g_array_unref);
    g_clear_pointer(&process->modules, g_array_unref);
    g_clear_pointer(&process->auxv, g_array_unref);
    g_clear_pointer(&process->command, g_strfreev);
    g_clear_pointer(&process->executable, g_free);
    g_clear_pointer(&process->missing, g_ptr_array_unref);
    g_clear_pointer(&process->notes, g_ptr_array_unref);
}

uint64_t frozen_auxv(const struct frozen_process *process, uint64_t type)
{
    for (guint i = 0; i < process->auxv->len; i++)
        if (g_array_index(process->auxv, Elf64_auxv_t, i).a_type == type)
            return g_array_index(process->auxv, Elf64_auxv_t, i).a_un.a_val;
    return 0;
}

struct frozen_thread *frozen_add_thread(struct frozen_process *process, uint32_t tid)
{
    struct frozen_thread thread = {
        .tid = tid, .inner_tid = tid, .registers = g_array_new(FALSE, FALSE, WORD)};
    g_array_append_val(process->threads, thread);
    return &g_array_index(process->threads, struct frozen_thread, process->threads->len - 1);
}

static uint64_t word_at(const uint8_t *bytes, size_t index)
{
    uint64_t word;
    memcpy(&word, bytes + index * WORD, WORD);
    return word;
}

static void add_words(struct frozen_thread *thread, const uint8_t *bytes, size_t start, size_t end)
{
    for (size_t i = start / WORD; i < end / WORD; i++)
        if (word_at(bytes, i))
            g_array_append_vals(thread->registers, bytes + i * WORD, 1);
}

static void add_x86_64(struct frozen_thread *thread, uint32_t set, const uint8_t *bytes,
                       size_t size)
{
    if (set == NT_PRSTATUS && size / WORD >= X86_WORDS) {
        thread->is_held = true;
        thread->is_in_call = (int64_t)word_at(bytes, X86_CALL) >= 0;
        thread->pc = word_at(bytes, X86_PC);
        thread->sp = word_at(bytes, X86_SP);
        thread->thread_pointer = word_at(bytes, X86_FS_BASE);
        add_words(thread, bytes, 0, (size_t)X86_CALL * WORD);
        static const uint8_t places[] = {10, 12, 11, 5, 13, 14, 4, X86_SP, 9, 8, 7, 6, 3, 2, 1, 0};
        for (size_t i = 0; i < sizeof places; i++)
            thread->numbered[i] = word_at(bytes, places[i]);
    }
    /* No vector outlives a call of libc, and what memcpy left in them would hide leaks. */
    if (set == NT_PRFPREG && !thread->is_in_call)
        add_words(thread, bytes, XMM_START, MIN(size, XMM_END));
    if (set == NT_X86_XSTATE && !thread->is_in_call)
        add_words(thread, bytes, WIDE_START, MIN(size, WIDE_END));
}

static void add_aarch64(struct frozen_thread *thread, uint32_t set, const uint8_t *bytes,
                        size_t size)
{
    if (set == NT_PRSTATUS && size / WORD >= ARM_WORDS) {
        thread->is_held = true;
        thread->pc = word_at(bytes, ARM_PC);
        thread->sp = word_at(bytes, ARM_SP);
        add_words(thread, bytes, 0, (size_t)ARM_SP * WORD);
        memcpy(thread->numbered, bytes, sizeof thread->numbered);
    }
    if (set == NT_PRFPREG)
        add_words(thread, bytes, 0, MIN(size, ARM_VECTORS_END));
    if (set == NT_ARM_TLS && size >= WORD)
        thread->thread_pointer = word_at(bytes, 0);
}

void frozen_add_registers(struct frozen_thread *thread, uint16_t machine, uint32_t set,
                          const uint8_t *bytes, size_t size)
{
    (machine == EM_X86_64 ? add_x86_64 : add_aarch64)(thread, set, bytes, size);
}

/* A pointer that leads elsewhere than `strings` is to the program's data, such as its copy of an
 * argument that it has wiped. */
static char **read_arguments(const struct address_space *space, const uint64_t *pointers,
                             size_t most, struct span strings)
{
    if (!span_holds(strings, *pointers))
        return NULL;
    GPtrArray *arguments = g_ptr_array_new();
    for (size_t i = 0, total = 0;
         i < most && span_holds(strings, pointers[i]) && total < LARGEST_ARGUMENTS; i++) {
        char text[LONGEST_ARGUMENT];
        address_space_read(space, pointers[i], text, sizeof text);
        size_t length = strnlen(text, sizeof text);
        g_ptr_array_add(arguments, g_strndup(text, length));
        total += length + WORD;
    }
    g_ptr_array_add(arguments, NULL);
    return (char **)g_ptr_array_free(arguments, FALSE);
}

/* From argc up, the kernel lays out argv, envp, the auxiliary vector and its random bytes. */
char **frozen_find_arguments(struct frozen_process *process)
{
    uint64_t top = frozen_auxv(process, AT_RANDOM) / WORD * WORD;
    const struct smaps_area *stack = address_space_area(&process->space, top);
    size_t count = stack->end ? MIN(top - stack->start, LARGEST_ARGUMENTS) / WORD : 0;
    g_autofree uint64_t *words = g_new(uint64_t, count + 1);
    address_space_read(&process->space, top - count * WORD, words, count * WORD);
    size_t at = count;
    while (at >= 2 && memcmp(&words[at - 2], process->auxv->data, sizeof(Elf64_auxv_t)) != 0)
        at--;
    /* The program may have changed the pointers, but argc is the only small number. */
    for (at = at >= 2 ? at - 2 : 0; at-- > 0;) {
        if (words[at] && words[at] < count - at) {
            process->main_stack = top - (count - at) * WORD;
            return read_arguments(&process->space, &words[at + 1], words[at],
                                  (struct span){top, stack->end});
        }
    }
    return NULL;
}

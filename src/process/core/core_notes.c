#include "process/core/core_notes.h"

#include "process/core/notes.h"

/* In struct elf_prstatus and struct elf_prpsinfo, which are alike on both machines. */
enum { STATUS_SIGNAL_AT = 12, STATUS_TID_AT = 32, STATUS_REGISTERS_AT = 112 };
enum { INFO_PID_AT = 24, INFO_NAME_AT = 40, INFO_NAME_SIZE = 16, INFO_COMMAND_SIZE = 80 };
enum { MAPPING_SIZE = 3 * sizeof(uint64_t), MOST_AUXV = 256 };

static uint32_t number_at(struct reader content, size_t offset, size_t size)
{
    reader_take(&content, offset);
    return (uint32_t)reader_sized(&content, size);
}

static bool read_status(struct frozen_process *process, struct reader content)
{
    if (content.size < STATUS_REGISTERS_AT)
        return false;
    if (!process->threads->len)
        process->signal = (int)number_at(content, STATUS_SIGNAL_AT, sizeof(uint16_t));
    struct frozen_thread *thread =
        frozen_add_thread(process, number_at(content, STATUS_TID_AT, sizeof(uint32_t)));
    frozen_add_registers(thread, process->machine, NT_PRSTATUS, content.bytes + STATUS_REGISTERS_AT,
                         content.size - STATUS_REGISTERS_AT);
    return thread->is_held;
}

static bool read_info(struct frozen_process *process, struct reader content,
                      char name[INFO_NAME_SIZE])
{
    if (content.size < INFO_NAME_AT + INFO_NAME_SIZE + INFO_COMMAND_SIZE)
        return false;
    process->pid = number_at(content, INFO_PID_AT, sizeof(uint32_t));
    const char *text = (const char *)content.bytes + INFO_NAME_AT;
    memcpy(name, text, INFO_NAME_SIZE - 1);
    g_autofree char *command = g_strndup(text + INFO_NAME_SIZE, INFO_COMMAND_SIZE);
    g_strfreev(process->command);
    process->command = g_strsplit(g_strstrip(command), " ", -1);
    return true;
}

static bool read_files(struct frozen_process *process, struct reader content, GArray *mapped)
{
    uint64_t count = reader_u64(&content), unit = reader_u64(&content);
    if (count > reader_left(&content) / MAPPING_SIZE)
        return false;
    struct reader table = reader_slice(&content, count * MAPPING_SIZE);
    for (uint64_t i = 0; i < count; i++) {
        struct smaps_area area = {.start = reader_u64(&table), .readable = true};
        area.end = reader_u64(&table);
        area.offset = reader_u64(&table) * unit;
        const char *name = reader_string(&content);
        if (!name || area.start >= area.end)
            return false;
        area.name = g_string_chunk_insert_const(process->space.map.names, name);
        area.inode = (uintptr_t)area.name; /* The same for each mapping of one file. */
        g_array_append_val(mapped, area);
    }
    return !content.failed;
}

bool core_notes_read(struct frozen_process *process, struct reader notes, GArray *mapped)
{
    GArray *threads = process->threads;
    guint first = threads->len;
    char name[INFO_NAME_SIZE] = "";
    bool is_sound = true;
    for (struct note note; note_next(&notes, &note);) {
        if (!note_is_of(&note, "CORE") && !note_is_of(&note, "LINUX"))
            continue;
        if (note.type == NT_PRSTATUS)
            is_sound &= read_status(process, note.content);
        else if (note.type == NT_PRPSINFO)
            is_sound &= read_info(process, note.content, name);
        else if (note.type == NT_FILE)
            is_sound &= read_files(process, note.content, mapped);
        else if (note.type == NT_AUXV && !process->auxv->len)
            g_array_append_vals(process->auxv, note.content.bytes,
                                MIN(note.content.size / sizeof(Elf64_auxv_t), MOST_AUXV));
        else if (threads->len)
            frozen_add_registers(&g_array_index(threads, struct frozen_thread, threads->len - 1),
                                 process->machine, note.type, note.content.bytes,
                                 note.content.size);
    }
    for (guint i = first; i < threads->len; i++)
        if (g_array_index(threads, struct frozen_thread, i).tid == process->pid)
            memcpy(g_array_index(threads, struct frozen_thread, i).name, name, sizeof name);
    return is_sound && !notes.failed;
}

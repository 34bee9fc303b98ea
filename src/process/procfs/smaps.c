#include "process/procfs/smaps.h"

#include "process/procfs/proc_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* "START-END rwxp OFFSET DEVICE INODE NAME" */
static void add_area(struct smaps *smaps, char *line)
{
    struct smaps_area area = {.start = strtoull(line, &line, 16)};
    area.end = strtoull(line + (*line == '-'), &line, 16);
    if (strlen(line) < sizeof " rwxp")
        return;
    area.readable = line[1] == 'r';
    area.writable = line[2] == 'w';
    area.executable = line[3] == 'x';
    area.shared = line[4] == 's';
    area.offset = strtoull(line + strlen(" rwxp"), &line, 16);
    area.inode = strtoull(strchrnul(line + (*line == ' '), ' '), &line, 10);
    area.name = g_string_chunk_insert(smaps->names, g_strstrip(line));
    g_array_append_val(smaps->areas, area);
}

static void add_detail(struct smaps_area *area, const char *line)
{
    if (g_str_has_prefix(line, "Rss:")) {
        area->resident = strtoull(line + strlen("Rss:"), NULL, 10) * 1024;
    } else if (g_str_has_prefix(line, "VmFlags:")) {
        area->no_huge_pages = strstr(line, " nh") != NULL;
    }
}

bool smaps_init(struct smaps *smaps, uint32_t pid)
{
    return smaps_init_from_fd(smaps, proc_open(pid, "maps", O_RDONLY));
}

bool smaps_init_from_fd(struct smaps *smaps, int fd)
{
    *smaps = (struct smaps){g_array_new(FALSE, FALSE, sizeof(struct smaps_area)),
                            g_string_chunk_new(1 << 12)};
    FILE *file = fdopen(fd, "r");
    if (!file)
        return false;
    char buffer[1 << 14];
    setvbuf(file, buffer, _IOFBF, sizeof buffer);
    g_autofree char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        if (!g_ascii_isupper(line[0]))
            add_area(smaps, line);
        else if (smaps->areas->len > 0)
            add_detail(&g_array_index(smaps->areas, struct smaps_area, smaps->areas->len - 1),
                       line);
    }
    bool whole = !ferror(file);
    fclose(file);
    return whole && smaps->areas->len > 0;
}

void smaps_deinit(struct smaps *smaps)
{
    g_clear_pointer(&smaps->areas, g_array_unref);
    g_clear_pointer(&smaps->names, g_string_chunk_free);
}

static int compare_with_area(const void *key, const void *entry)
{
    uint64_t address = *(const uint64_t *)key;
    const struct smaps_area *area = entry;
    return address < area->start ? -1 : address >= area->end;
}

const struct smaps_area *smaps_area_at(const struct smaps *smaps, uint64_t address)
{
    static const struct smaps_area nothing = {.name = ""};
    const struct smaps_area *area = smaps->areas->len
                                        ? bsearch(&address, smaps->areas->data, smaps->areas->len,
                                                  sizeof *area, compare_with_area)
                                        : NULL;
    return area ? area : &nothing;
}

bool smaps_has(const struct smaps *smaps, uint64_t inode, const char *name)
{
    for (uint32_t i = 0; i < smaps->areas->len; i++)
        if (smaps_area(smaps, i)->inode == inode && strstr(smaps_area(smaps, i)->name, name))
            return true;
    return false;
}

bool smaps_is_memory(const struct smaps_area *area)
{
    return g_str_has_prefix(area->name, "/dev/zero") || g_str_has_prefix(area->name, "/memfd:") ||
           g_str_has_prefix(area->name, "/anon_hugepage") || g_str_has_prefix(area->name, "/SYSV");
}

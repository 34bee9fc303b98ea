#include "symbols/units/dwarf_view.h"

struct headers {
    Elf64_Ehdr file;
    Elf64_Shdr none, names, sections[DWARF_VIEW_MOST_SECTIONS];
    char name_text[DWARF_VIEW_MOST_SECTIONS + 1][24];
};

/* Each section is a byte long, until it is pointed at its contents. */
static struct headers *headers_create(Elf *model, const char *const *names, size_t count)
{
    struct headers *headers = g_new0(struct headers, 1);
    headers->file = *elf64_getehdr(model);
    headers->file.e_phoff = 0;
    headers->file.e_phnum = 0;
    headers->file.e_shoff = offsetof(struct headers, none);
    headers->file.e_shnum = 2 + count;
    headers->file.e_shstrndx = 1;
    headers->names = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                  .sh_offset = offsetof(struct headers, name_text),
                                  .sh_size = sizeof headers->name_text};
    for (size_t i = 0; i < count; i++) {
        size_t width = sizeof headers->name_text[0];
        g_snprintf(headers->name_text[i + 1], width, ".debug_%s", names[i]);
        headers->sections[i] =
            (Elf64_Shdr){.sh_name = (i + 1) * width, .sh_type = SHT_PROGBITS, .sh_size = 1};
    }
    return headers;
}

static bool point_at(Elf_Data *data, struct reader contents)
{
    if (!data)
        return false;
    data->d_buf = (void *)contents.bytes;
    data->d_size = reader_left(&contents);
    return true;
}

bool dwarf_view_init(struct dwarf_view *view, Elf *model, const char *const *names,
                     const struct reader *sections, size_t count)
{
    *view = (struct dwarf_view){.headers = headers_create(model, names, count)};
    view->elf = elf_memory(view->headers, sizeof(struct headers));
    bool sound = true;
    for (size_t i = 0; sound && i < count; i++) {
        /* Which of the two libdw reads depends on its version. */
        Elf_Scn *section = elf_getscn(view->elf, 2 + i);
        sound = point_at(elf_getdata(section, NULL), sections[i]) &&
                point_at(elf_rawdata(section, NULL), sections[i]);
    }
    view->dwarf = sound ? dwarf_begin_elf(view->elf, DWARF_C_READ, NULL) : NULL;
    if (!view->dwarf)
        dwarf_view_deinit(view);
    return view->dwarf != NULL;
}

void dwarf_view_deinit(struct dwarf_view *view)
{
    dwarf_end(view->dwarf);
    elf_end(view->elf);
    g_free(view->headers);
    *view = (struct dwarf_view){0};
}

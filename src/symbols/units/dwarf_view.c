#include "symbols/units/dwarf_view.h"

#include "symbols/debug_image.h"

/* Each section is a byte long, until it is pointed at its contents. */
static struct debug_headers *headers_create(Elf *model, const char *const *names, size_t count)
{
    struct debug_headers *headers = g_new0(struct debug_headers, 1);
    debug_headers_init(headers, model, names, count);
    for (size_t i = 0; i < count; i++)
        headers->sections[i].sh_size = 1;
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
    view->elf = elf_memory(view->headers, sizeof(struct debug_headers));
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

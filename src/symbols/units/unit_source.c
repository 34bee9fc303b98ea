#include "symbols/units/unit_source.h"

#include "symbols/debug_image.h"
#include "symbols/elf_file.h"
#include "symbols/units/dwarf_view.h"
#include "symbols/units/sparse_inflate.h"

#include <dwarf.h>
#include <string.h>

static const char *const names[] = {"info",   "abbrev",      "line", "str",     "rnglists",
                                    "ranges", "str_offsets", "addr", "aranges", "line_str"};

enum { INFO, ABBREV, LINE, SPARSE_COUNT, SECTION_COUNT = G_N_ELEMENTS(names) };
_Static_assert((int)SECTION_COUNT <= DEBUG_HEADERS_MOST_SECTIONS, "a view has room for them");

/* Below these there is little to save. Above them it would be felt that zlib, which can stop and
 * go on, takes twice as long as libdeflate. */
enum { SMALLEST_SPARSE = 1 << 20, LARGEST_SPARSE = 8 << 20 };

enum { USUAL_ABBREV_BYTES = 4096 };

struct unit_source {
    Elf *file;
    struct debug_image image, shared;
    bool has_tried_image;
    /* The rest is zero if the image was made at once. */
    struct sparse_inflate *sparse[SPARSE_COUNT];
    GBytes *sections[SECTION_COUNT]; /* All the others. */
    GArray *views;
};

static bool init_sparse(struct unit_source *source)
{
    struct reader streams[SPARSE_COUNT];
    size_t sizes[SPARSE_COUNT];
    for (size_t i = 0; i < SPARSE_COUNT; i++)
        sizes[i] =
            debug_section_zlib_stream(elf_debug_section(source->file, names[i]), &streams[i]);
    /* Without .debug_aranges, finding a unit takes a look at all. */
    if (sizes[INFO] < SMALLEST_SPARSE || !elf_debug_section(source->file, "aranges"))
        return false;
    for (size_t i = 0; i < SPARSE_COUNT; i++)
        if (!sizes[i] || sizes[i] > LARGEST_SPARSE ||
            !(source->sparse[i] = sparse_inflate_create(streams[i], sizes[i])))
            return false;
    for (size_t i = SPARSE_COUNT; i < SECTION_COUNT; i++) {
        Elf_Scn *section = elf_debug_section(source->file, names[i]);
        source->sections[i] = section ? debug_section_unpack(section) : g_bytes_new(NULL, 0);
        if (!source->sections[i])
            return false;
    }
    source->views = g_array_new(FALSE, FALSE, sizeof(struct dwarf_view));
    g_array_set_clear_func(source->views, (GDestroyNotify)dwarf_view_deinit);
    return true;
}

struct unit_source *unit_source_create(Elf *file, Elf *shared)
{
    struct unit_source *source = g_new0(struct unit_source, 1);
    source->file = file;
    if (!shared && init_sparse(source))
        return source;
    if (!unit_source_whole(source) || (shared && !debug_image_init(&source->shared, shared))) {
        unit_source_destroy(source);
        return NULL;
    }
    if (shared)
        dwarf_setalt(source->image.dwarf, source->shared.dwarf);
    return source;
}

void unit_source_destroy(struct unit_source *source)
{
    if (!source)
        return;
    g_clear_pointer(&source->views, g_array_unref);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        g_bytes_unref(source->sections[i]);
    for (size_t i = 0; i < SPARSE_COUNT; i++)
        sparse_inflate_destroy(source->sparse[i]);
    debug_image_deinit(&source->image);
    debug_image_deinit(&source->shared);
    g_free(source);
}

Dwarf *unit_source_whole(struct unit_source *source)
{
    if (!source->has_tried_image)
        debug_image_init(&source->image, source->file);
    source->has_tried_image = true;
    return source->image.dwarf;
}

struct reader unit_source_section(const struct unit_source *source, const char *name)
{
    for (size_t i = SPARSE_COUNT; source->views && i < SECTION_COUNT; i++)
        if (strcmp(name, names[i]) == 0)
            return reader_of(source->sections[i]);
    const Elf_Data *data =
        elf_rawdata(elf_debug_section(dwarf_getelf(source->image.dwarf), name), NULL);
    if (!data || !data->d_buf)
        return (struct reader){.failed = true};
    return (struct reader){.bytes = data->d_buf, .size = data->d_size};
}

/* A unit or a line table, which starts with its length. */
static struct reader inflate_table(struct sparse_inflate *sparse, uint64_t offset)
{
    struct reader start = sparse_inflate_read(sparse, offset, sizeof(uint32_t) + sizeof(uint64_t));
    uint64_t length = reader_dwarf_length(&start, &(uint8_t){0});
    return start.failed ? start : sparse_inflate_read(sparse, offset, start.offset + length);
}

struct reader unit_source_lines(struct unit_source *source, uint64_t offset)
{
    if (!source->image.dwarf)
        return inflate_table(source->sparse[LINE], offset);
    struct reader section = unit_source_section(source, names[LINE]);
    reader_take(&section, offset);
    return section;
}

static uint64_t abbrev_offset_of(struct reader unit)
{
    uint8_t offset_size = 0;
    reader_dwarf_length(&unit, &offset_size);
    if (reader_sized(&unit, 2) >= 5)
        reader_take(&unit, 2); /* Its type, and the size of an address. */
    return reader_sized(&unit, offset_size);
}

/* Reads to the table's end, or to a form that can lead out of the unit. */
static bool has_outward_form(struct reader *table)
{
    while (reader_varint(table)) {
        reader_varint(table);  /* The tag. */
        reader_take(table, 1); /* Whether it has children. */
        for (uint64_t form; reader_varint(table), (form = reader_varint(table));) {
            if (form == DW_FORM_ref_addr || form == DW_FORM_ref_sig8 || form == DW_FORM_indirect)
                return true;
            if (form == DW_FORM_implicit_const)
                reader_signed_varint(table);
        }
    }
    return false;
}

/* Inflates the table at `offset`. Fails unless a unit that uses it stands alone. */
static bool inflate_abbrevs(struct sparse_inflate *sparse, uint64_t offset)
{
    struct reader rest = sparse_inflate_all(sparse);
    reader_take(&rest, offset);
    for (size_t size = USUAL_ABBREV_BYTES;; size *= 2) {
        struct reader table = sparse_inflate_read(sparse, offset, MIN(size, reader_left(&rest)));
        if (table.failed || has_outward_form(&table))
            return false;
        if (!table.failed || size >= reader_left(&rest))
            return !table.failed;
    }
}

/* Returns a file of that one unit, or NULL. */
static Dwarf *open_alone(struct unit_source *source, uint64_t offset)
{
    struct reader sections[SECTION_COUNT] = {[INFO] = inflate_table(source->sparse[INFO], offset)};
    for (size_t i = INFO + 1; i < SECTION_COUNT; i++)
        sections[i] = i < SPARSE_COUNT ? sparse_inflate_all(source->sparse[i])
                                       : reader_of(source->sections[i]);
    struct dwarf_view view;
    if (sections[INFO].failed ||
        !inflate_abbrevs(source->sparse[ABBREV], abbrev_offset_of(sections[INFO])) ||
        !dwarf_view_init(&view, source->file, names, sections, SECTION_COUNT))
        return NULL;
    g_array_append_val(source->views, view);
    return view.dwarf;
}

static bool find_entry(Dwarf *dwarf, uint64_t offset, Dwarf_Die *die)
{
    size_t header_size = 0;
    return dwarf &&
           dwarf_nextcu(dwarf, offset, &(Dwarf_Off){0}, &header_size, NULL, NULL, NULL) == 0 &&
           dwarf_offdie(dwarf, offset + header_size, die);
}

bool unit_source_open(struct unit_source *source, uint64_t offset, Dwarf_Die *die)
{
    if (!source->image.dwarf && find_entry(open_alone(source, offset), 0, die))
        return true;
    return find_entry(unit_source_whole(source), offset, die);
}

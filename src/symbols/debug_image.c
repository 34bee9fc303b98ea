#include "symbols/debug_image.h"

#include "base/parallel_for.h"
#include "symbols/elf_file.h"

#include <endian.h>
#include <libdeflate.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <zstd.h>

/* Roughly largest first, which shares the work evenly. */
static const char *const section_names[] = {
    "info", "str",     "line",     "abbrev",   "rnglists", "ranges", "str_offsets",
    "addr", "aranges", "line_str", "loclists", "loc",      "types"};

enum {
    SECTION_COUNT = G_N_ELEMENTS(section_names),
    DATA_SECTIONS = 3, /* The last, which locate no code. */
    HUGE_PAGE = 2 << 20,
    WORTH_A_THREAD = 1 << 20,
};
_Static_assert((int)SECTION_COUNT <= DEBUG_HEADERS_MOST_SECTIONS, "the headers have room for them");
#define MAX_SECTION_SIZE (UINT64_C(64) << 30)

/* As Elf64_Chdr.ch_type numbers them. */
enum packing { PACKING_NONE, PACKING_ZLIB, PACKING_ZSTD };

struct section {
    const uint8_t *packed;
    size_t packed_size;
    uint32_t packing;
    size_t offset, size; /* In the image. */
};

struct unpacking {
    struct section sections[SECTION_COUNT];
    uint8_t *memory;
    atomic_bool failed;
};

static bool describe_section(Elf_Scn *source, struct section *section)
{
    const Elf_Data *data = elf_rawdata(source, NULL);
    if (!data || !data->d_buf)
        return false;
    const uint8_t *bytes = data->d_buf;
    size_t header_size = 0;
    section->size = data->d_size;
    if (elf64_getshdr(source)->sh_flags & SHF_COMPRESSED) {
        Elf64_Chdr header;
        header_size = sizeof header;
        if (data->d_size < header_size)
            return false;
        memcpy(&header, bytes, header_size);
        section->packing = header.ch_type;
        section->size = header.ch_size;
    } else if (data->d_size >= 12 && memcmp(bytes, "ZLIB\0\0\0", 7) == 0) {
        uint64_t big_endian_size;
        memcpy(&big_endian_size, bytes + 4, sizeof big_endian_size);
        header_size = 12;
        section->packing = PACKING_ZLIB;
        section->size = be64toh(big_endian_size);
    }
    section->packed = bytes + header_size;
    section->packed_size = data->d_size - header_size;
    return section->size <= MAX_SECTION_SIZE;
}

static bool decode_section(const struct section *section, uint8_t *target)
{
    if (section->packing == PACKING_ZLIB) {
        struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
        bool whole = decompressor &&
                     libdeflate_zlib_decompress(decompressor, section->packed, section->packed_size,
                                                target, section->size, NULL) == LIBDEFLATE_SUCCESS;
        libdeflate_free_decompressor(decompressor);
        return whole;
    }
    if (section->packing == PACKING_ZSTD)
        return ZSTD_decompress(target, section->size, section->packed, section->packed_size) ==
               section->size;
    if (section->packing != PACKING_NONE || section->size != section->packed_size)
        return false;
    memcpy(target, section->packed, section->size);
    return true;
}

static bool unpack_section(const struct section *section, uint8_t *target)
{
    bool whole = decode_section(section, target);
    elf_file_drop_part(section->packed, section->packed_size);
    return whole;
}

static void unpack_piece(void *data, G_GNUC_UNUSED size_t worker, size_t index)
{
    struct unpacking *work = data;
    const struct section *section = &work->sections[index];
    if (section->packed && !unpack_section(section, work->memory + section->offset))
        work->failed = true;
}

void debug_headers_init(struct debug_headers *headers, Elf *model, const char *const *names,
                        size_t count)
{
    headers->file = *elf64_getehdr(model);
    headers->file.e_phoff = 0;
    headers->file.e_phnum = 0;
    headers->file.e_shoff = offsetof(struct debug_headers, none);
    headers->file.e_shnum = 2 + count;
    headers->file.e_shstrndx = 1;
    headers->names = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                  .sh_offset = offsetof(struct debug_headers, name_text),
                                  .sh_size = sizeof headers->name_text};
    for (size_t i = 0; i < count; i++) {
        size_t width = sizeof headers->name_text[0];
        g_snprintf(headers->name_text[i + 1], width, ".debug_%s", names[i]);
        headers->sections[i] = (Elf64_Shdr){.sh_name = (i + 1) * width, .sh_type = SHT_PROGBITS};
    }
}

static void write_header(struct debug_headers *headers, Elf *file, const struct section *sections)
{
    debug_headers_init(headers, file, section_names, SECTION_COUNT);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        headers->sections[i].sh_offset = sections[i].offset;
        headers->sections[i].sh_size = sections[i].size;
    }
}

/* Huge pages save thousands of faults, which would cost as much as the inflating. */
static uint8_t *map_memory(struct debug_image *image, size_t size)
{
    size_t padded = size + 2 * (size_t)HUGE_PAGE;
    uint8_t *memory = mmap(NULL, padded, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    image->memory = memory;
    image->size = padded;
    uint8_t *aligned = memory + -(uintptr_t)memory % HUGE_PAGE;
    madvise(aligned, (size + HUGE_PAGE / 2) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return aligned;
}

static Elf *build_image(struct debug_image *image, Elf *file, struct unpacking *work)
{
    size_t size = sizeof(struct debug_headers);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        work->sections[i].offset = size;
        size += work->sections[i].size;
    }
    work->memory = map_memory(image, size);
    if (!work->memory)
        return NULL;
    if (size >= WORTH_A_THREAD)
        parallel_for(SECTION_COUNT, unpack_piece, NULL, work);
    for (size_t i = 0; size < WORTH_A_THREAD && i < SECTION_COUNT; i++)
        unpack_piece(work, 0, i);
    if (work->failed)
        return NULL;
    write_header((struct debug_headers *)work->memory, file, work->sections);
    image->elf = elf_memory((char *)work->memory, size);
    return image->elf;
}

static bool init_sections(struct debug_image *image, Elf *file, size_t count)
{
    *image = (struct debug_image){0};
    struct unpacking work = {0};
    bool usable_as_it_is = true;
    for (size_t i = 0; i < count; i++) {
        Elf_Scn *source = elf_debug_section(file, section_names[i]);
        if (source && !describe_section(source, &work.sections[i]))
            return false;
        /* libdw refuses a dwz file of nothing but strings, unless it is given a blank table. */
        bool blank = !source && strcmp(section_names[i], "line") == 0;
        if (blank)
            work.sections[i].size = sizeof(uint32_t);
        if (blank || work.sections[i].packing != PACKING_NONE)
            usable_as_it_is = false;
    }
    Elf *elf = usable_as_it_is ? file : build_image(image, file, &work);
    image->dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (!image->dwarf)
        debug_image_deinit(image);
    return image->dwarf != NULL;
}

bool debug_image_init(struct debug_image *image, Elf *file)
{
    return init_sections(image, file, SECTION_COUNT - DATA_SECTIONS);
}

bool debug_image_init_for_data(struct debug_image *image, Elf *file)
{
    return init_sections(image, file, SECTION_COUNT);
}

void debug_image_deinit(struct debug_image *image)
{
    dwarf_end(image->dwarf);
    elf_end(image->elf);
    if (image->memory)
        munmap(image->memory, image->size);
    *image = (struct debug_image){0};
}

GBytes *debug_section_unpack(Elf_Scn *source)
{
    struct section section = {0};
    if (!source || !describe_section(source, &section))
        return NULL;
    if (section.packing == PACKING_NONE)
        return g_bytes_new_static(section.packed, section.packed_size);
    g_autofree uint8_t *bytes = g_try_malloc(section.size);
    if (!bytes || !unpack_section(&section, bytes))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), section.size);
}

size_t debug_section_zlib_stream(Elf_Scn *source, struct reader *stream)
{
    struct section section = {0};
    bool is_zlib = source && describe_section(source, &section) && section.packing == PACKING_ZLIB;
    *stream = (struct reader){section.packed, .size = section.packed_size};
    return is_zlib ? section.size : 0;
}

#include "symbols/split_file.h"

#include "symbols/debug_image.h"

#include <string.h>

const char *const split_section_names[SPLIT_SECTIONS] = {"info", "types",       "abbrev",
                                                         "str",  "str_offsets", "rnglists"};

/* DW_SECT_*. In the index of DWARF 4's packages, the last stands for something else. */
enum { COLUMN_INFO = 1, COLUMN_ABBREV = 3, COLUMN_STR_OFFSETS = 6, COLUMN_RNGLISTS = 8 };

struct split_file {
    struct elf_file *file;
    GBytes *sections[SPLIT_SECTIONS];
    GBytes *index; /* A package's. */
};

struct search {
    struct split_files *files;
    struct split_link link;
    split_acceptor *accept;
    void *context;
};

/* gcc gives each of DWARF 5's type units a section of this name too, ahead of the compile unit's.
 */
static Elf_Scn *last_section_named(Elf *elf, const char *name)
{
    size_t names = 0;
    Elf_Scn *found = NULL;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (header && g_strcmp0(elf_strptr(elf, names, header->sh_name), name) == 0)
            found = section;
    }
    return found;
}

static struct split_file *split_file_open(const char *path)
{
    struct elf_file *file = elf_file_open(path);
    if (!file)
        return NULL;
    struct split_file *split = g_new(struct split_file, 1);
    split->file = file;
    split->index = debug_section_unpack(elf_debug_section(file->elf, "cu_index"));
    for (size_t i = 0; i < SPLIT_SECTIONS; i++) {
        g_autofree char *name = g_strconcat(".debug_", split_section_names[i], ".dwo", NULL);
        Elf_Scn *section = last_section_named(file->elf, name);
        split->sections[i] = debug_section_unpack(
            section ? section : elf_debug_section(file->elf, name + strlen(".debug_")));
    }
    return split;
}

static void split_file_close(void *data)
{
    struct split_file *split = data;
    if (!split)
        return;
    for (size_t i = 0; i < SPLIT_SECTIONS; i++)
        g_bytes_unref(split->sections[i]);
    g_bytes_unref(split->index);
    elf_file_close(split->file);
    g_free(split);
}

void split_files_init(struct split_files *files, const GPtrArray *homes)
{
    *files = (struct split_files){
        homes, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, split_file_close)};
}

void split_files_deinit(struct split_files *files)
{
    g_clear_pointer(&files->opened, g_hash_table_unref);
}

static uint64_t element(struct reader array, uint64_t index, size_t size)
{
    reader_take(&array, index * size);
    return reader_sized(&array, size);
}

/* Rows count from one, and zero is none. The probing is DWARF 5's section 7.3.5.3. */
static uint64_t find_row(struct reader ids, struct reader rows, uint64_t id)
{
    uint64_t slots = rows.size / sizeof(uint32_t), step = id >> 32 | 1;
    for (uint64_t i = 0; i < slots; i++) {
        uint64_t slot = (id + i * step) & (slots - 1), row = element(rows, slot, sizeof(uint32_t));
        if (!row || element(ids, slot, sizeof(uint64_t)) == id)
            return row;
    }
    return 0;
}

/* Cuts a package's sections down to one unit's parts. All units share the strings. */
static bool narrow_to_unit(struct reader index, uint64_t id, struct reader sections[SPLIT_SECTIONS])
{
    uint32_t version = reader_u32(&index);
    uint64_t columns = reader_u32(&index), units = reader_u32(&index), slots = reader_u32(&index);
    struct reader ids = reader_slice(&index, slots * sizeof(uint64_t));
    struct reader rows = reader_slice(&index, slots * sizeof(uint32_t));
    struct reader kinds = reader_slice(&index, columns * sizeof(uint32_t));
    struct reader offsets = reader_slice(&index, units * kinds.size);
    struct reader sizes = reader_slice(&index, units * kinds.size);
    uint64_t row = index.failed ? 0 : find_row(ids, rows, id);
    if (!row || row > units || (version != 2 && version != 5))
        return false;
    struct reader parts[SPLIT_SECTIONS] = {[SPLIT_STR] = sections[SPLIT_STR]};
    for (uint64_t column = 0; column < columns; column++) {
        uint32_t kind = reader_u32(&kinds);
        enum split_section section = kind == COLUMN_INFO                       ? SPLIT_INFO
                                     : kind == COLUMN_ABBREV                   ? SPLIT_ABBREV
                                     : kind == COLUMN_STR_OFFSETS              ? SPLIT_STR_OFFSETS
                                     : kind == COLUMN_RNGLISTS && version == 5 ? SPLIT_RNGLISTS
                                                                               : SPLIT_SECTIONS;
        if (section == SPLIT_SECTIONS || !sections[section].bytes)
            continue;
        uint64_t cell = (row - 1) * columns + column;
        reader_take(&sections[section], element(offsets, cell, sizeof(uint32_t)));
        parts[section] = reader_slice(&sections[section], element(sizes, cell, sizeof(uint32_t)));
    }
    memcpy(sections, parts, sizeof parts);
    return true;
}

/* Takes over the path. */
static bool try_file(const struct search *search, char *path)
{
    struct split_file *split = NULL;
    if (g_hash_table_lookup_extended(search->files->opened, path, NULL, (void **)&split))
        g_free(path);
    else
        g_hash_table_insert(search->files->opened, path, split = split_file_open(path));
    if (!split)
        return false;
    struct reader sections[SPLIT_SECTIONS] = {0};
    for (size_t i = 0; i < SPLIT_SECTIONS; i++)
        if (split->sections[i])
            sections[i] = reader_of(split->sections[i]);
    return (!split->index || narrow_to_unit(reader_of(split->index), search->link.id, sections)) &&
           search->accept(search->context, sections);
}

/* A relative name counts from where the compiler ran, which is often a folder above the binary. */
static bool try_folders_above(const struct search *search, const char *home, const char *path)
{
    g_autofree char *folder = g_canonicalize_filename(home, NULL);
    g_autofree char *name = g_path_get_basename(path);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        if (try_file(search, g_strconcat(folder, "/", path, NULL)) ||
            try_file(search, g_strconcat(folder, "/", search->link.name, NULL)) ||
            try_file(search, g_strconcat(folder, "/", name, NULL)))
            return true;
    }
    return false;
}

bool split_files_search(struct split_files *files, struct split_link link, split_acceptor *accept,
                        void *context)
{
    struct search search = {files, link, accept, context};
    for (size_t i = 0; i < files->homes->len; i++)
        if (try_file(&search, g_strconcat(files->homes->pdata[i], ".dwp", NULL)))
            return true;
    g_autofree char *path =
        g_build_filename(link.folder && link.name[0] != '/' ? link.folder : "", link.name, NULL);
    if (try_file(&search, g_strdup(path)))
        return true;
    for (size_t i = 0; i < files->homes->len; i++)
        if (try_folders_above(&search, files->homes->pdata[i], path))
            return true;
    return false;
}

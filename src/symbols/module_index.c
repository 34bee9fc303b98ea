#include "symbols/module_index.h"

#include "symbols/aliases.h"
#include "symbols/debug_info.h"
#include "symbols/file_search.h"
#include "symbols/symbol_table.h"

struct module_index {
    struct module_files files;
    struct symbol_table *symbols; /* NULL until the files are read. */
    struct debug_info *debug;
    GHashTable *answers; /* From an address to its first location and their count, in one word. */
    GArray *locations;
};

struct module_index *module_index_create(const struct module *module,
                                         const struct symbolizer_options *options)
{
    struct module_index *index = g_new0(struct module_index, 1);
    module_files_init(&index->files, module, options);
    index->answers = g_hash_table_new(NULL, NULL);
    index->locations = g_array_sized_new(FALSE, FALSE, sizeof(struct location), 1);
    return index;
}

void module_index_destroy(struct module_index *index)
{
    if (!index)
        return;
    debug_info_destroy(index->debug);
    symbol_table_destroy(index->symbols);
    module_files_deinit(&index->files);
    g_hash_table_unref(index->answers);
    g_array_unref(index->locations);
    g_free(index);
}

static void read_files(struct module_index *index)
{
    const struct module_files *files = &index->files;
    if (index->symbols)
        return;
    index->symbols = symbol_table_create(files->names ? files->names->elf : NULL, SYMBOL_FUNCTION);
    if (files->more_names)
        symbol_table_add_file(index->symbols, files->more_names->elf, SYMBOL_FUNCTION);
    if (files->exports)
        symbol_table_add_lines(index->symbols, files->exports);
    if (files->debug)
        index->debug = debug_info_create(files, index->symbols);
    /* Little of what has been read will be read again. */
    elf_file_drop_pages(files->names);
    if (files->binary != files->names)
        elf_file_drop_pages(files->binary);
}

enum module_symbols module_index_level(struct module_index *index)
{
    if (index->files.debug)
        read_files(index); /* It may prove to be damaged. */
    return index->debug ? SYMBOLS_LINES : index->files.names_level;
}

const char *module_index_other_build(const struct module_index *index)
{
    return index->files.debug ? NULL : index->files.other_build;
}

static void append_locations(struct module_index *index, uint64_t address)
{
    read_files(index);
    GArray *locations = index->locations;
    uint32_t first = locations->len;
    if (index->debug)
        debug_info_locate(index->debug, address, locations);
    if (locations->len == first)
        g_array_append_val(locations, (struct location){0});
    struct location *outermost = &g_array_index(locations, struct location, locations->len - 1);
    if (!outermost->function)
        outermost->function = symbol_table_function(index->symbols, address);
    if (!outermost->function && !outermost->file)
        g_array_set_size(locations, locations->len - 1);
}

const struct location *module_index_find(struct module_index *index, uint64_t return_address,
                                         uint32_t *count)
{
    void *key = GSIZE_TO_POINTER(return_address), *answer = NULL;
    if (!g_hash_table_lookup_extended(index->answers, key, NULL, &answer)) {
        uint64_t first = index->locations->len;
        /* After a call that does not return, the next byte may be another function's. */
        append_locations(index, return_address - 1);
        answer = GSIZE_TO_POINTER(first << 32 | (index->locations->len - first));
        g_hash_table_insert(index->answers, key, answer);
    }
    *count = (uint32_t)GPOINTER_TO_SIZE(answer);
    return &g_array_index(index->locations, struct location, GPOINTER_TO_SIZE(answer) >> 32);
}

void module_index_add_aliases(struct module_index *index, struct profile *profile,
                              struct frame *frame)
{
    read_files(index);
    aliases_find(profile, frame, index->symbols, index->debug);
}

#include "symbols/file_search.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "process/procfs/proc_file.h"
#include "process/procfs/smaps.h"
#include "symbols/debuginfod.h"

#include <elfutils/libdwelf.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

struct search {
    const struct module *module;
    const struct symbolizer_options *options;
    struct module_files *files;
    struct elf_file *binary; /* The first match, which may hold a debug link. */
    GPtrArray *roots;        /* Folders laid out like SYSTEM_DEBUG_DIR. */
};

#define ADD_PATH(paths, ...) g_ptr_array_add(paths, g_build_filename(__VA_ARGS__, NULL))

static GPtrArray *paths_create(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

GPtrArray *file_search_copies(const char *path, const struct symbolizer_options *options)
{
    GPtrArray *paths = paths_create();
    g_autofree char *name = g_path_get_basename(path);
    if (options->sysroot)
        ADD_PATH(paths, options->sysroot, path);
    for (char **folder = options->debug_dirs; folder && *folder; folder++) {
        ADD_PATH(paths, *folder, name);
        ADD_PATH(paths, *folder, path);
    }
    return paths;
}

static GPtrArray *debug_roots(const struct symbolizer_options *options)
{
    GPtrArray *roots = paths_create();
    for (char **folder = options->debug_dirs; folder && *folder; folder++)
        ADD_PATH(roots, *folder);
    if (options->sysroot)
        ADD_PATH(roots, options->sysroot, SYSTEM_DEBUG_DIR);
    ADD_PATH(roots, SYSTEM_DEBUG_DIR);
    return roots;
}

/* A recording's build id goes into paths and URLs, so it must be nothing else. */
static bool is_build_id(const char *text)
{
    return text && strlen(text) > 2 && text[strspn(text, "0123456789abcdef")] == '\0';
}

static void add_build_id_paths(GPtrArray *paths, const GPtrArray *roots, const char *build_id)
{
    for (size_t i = 0; is_build_id(build_id) && i < roots->len; i++) {
        char *stem = g_strdup_printf("%s/.build-id/%.2s/%s", (const char *)roots->pdata[i],
                                     build_id, build_id + 2);
        g_ptr_array_add(paths, g_strconcat(stem, ".debug", NULL));
        g_ptr_array_add(paths, stem);
    }
}

/* Accepts NULL for the path. */
static struct elf_file *open_build(const char *path, const char *build_id)
{
    struct elf_file *file = path ? elf_file_open(path) : NULL;
    if (file && g_strcmp0(file->build_id, build_id) != 0)
        g_clear_pointer(&file, elf_file_close);
    return file;
}

static char *real_folder_of(const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    return g_path_get_dirname(real ? real : path);
}

static struct elf_file *find_shared(const struct search *search, const struct elf_file *debug,
                                    const char *link, const char *build_id)
{
    g_autoptr(GPtrArray) paths = file_search_copies(link, search->options);
    g_autofree char *folder = real_folder_of(debug->path);
    ADD_PATH(paths, g_path_is_absolute(link) ? "" : folder, link);
    const char *dwz_part = strstr(link, "/.dwz/");
    for (size_t i = 0; dwz_part && i < search->roots->len; i++)
        ADD_PATH(paths, search->roots->pdata[i], dwz_part);
    add_build_id_paths(paths, search->roots, build_id);
    for (size_t i = 0; i < paths->len; i++) {
        struct elf_file *file = open_build(paths->pdata[i], build_id);
        if (file)
            return file;
    }
    if (search->options->is_offline)
        return NULL;
    g_autofree char *fetched =
        debuginfod_fetch(DEBUGINFOD_DEBUG_FILE, build_id, search->options->fetch_until_us);
    return open_build(fetched, build_id);
}

/* Without the part that dwz moved out, the rest has no names and is of no use. */
static bool take_shared(struct search *search, const struct elf_file *debug)
{
    Elf_Scn *section = elf_section_named(debug->elf, ".gnu_debugaltlink");
    if (!section)
        return true;
    const Elf_Data *data = elf_rawdata(section, NULL);
    const char *link = data ? data->d_buf : NULL;
    size_t link_size = link ? strnlen(link, data->d_size) + 1 : 0;
    if (!link || link_size >= data->d_size)
        return false;
    g_autofree char *build_id = text_of_bytes(link + link_size, data->d_size - link_size);
    search->files->shared = find_shared(search, debug, link, build_id);
    return search->files->shared != NULL;
}

/* Keeps whatever a file of the right build adds. */
static void take(struct search *search, struct elf_file *file)
{
    struct module_files *files = search->files;
    bool has_table = elf_section_of_type(file->elf, SHT_SYMTAB);
    enum module_symbols level = has_table ? SYMBOLS_FUNCTIONS : SYMBOLS_STRIPPED;
    if (level > files->names_level) {
        elf_file_close(files->names);
        files->names = g_rc_box_acquire(file);
        files->names_level = level;
    }
    if (!search->binary)
        search->binary = g_rc_box_acquire(file);
    if (elf_debug_section(file->elf, "info") && elf_debug_section(file->elf, "line") &&
        take_shared(search, file))
        files->debug = g_rc_box_acquire(file);
}

static void pass_over(struct search *search, const struct elf_file *file)
{
    if (!search->files->other_build && elf_debug_section(file->elf, "info") &&
        g_strcmp0(file->path, search->module->path) != 0)
        search->files->other_build = g_strdup(file->path);
}

static void try_binaries(struct search *search)
{
    const struct module *module = search->module;
    if (!module->path)
        return;
    g_autoptr(GPtrArray) paths = file_search_copies(module->path, search->options);
    g_ptr_array_insert(paths, search->options->sysroot ? 1 : 0, g_strdup(module->path));
    /* `hook uninstall` gives a program its own name back. */
    if (g_str_has_suffix(module->path, "_"))
        g_ptr_array_add(paths, g_strndup(module->path, strlen(module->path) - 1));
    for (size_t i = 0; i < paths->len && !search->files->debug; i++) {
        CLEANUP(elf_file_release) struct elf_file *file = elf_file_open(paths->pdata[i]);
        if (!file)
            continue;
        if (module->build_id ? g_strcmp0(file->build_id, module->build_id) == 0
                             : file->modified_ns == module->modified_ns) {
            take(search, file);
        } else {
            search->files->names_level = MAX(search->files->names_level, SYMBOLS_MISMATCHED);
            pass_over(search, file);
        }
    }
}

/* The kernel's name for a file that is gone has a mark at its end. Anyone who may inspect the
 * process can open a descriptor's file, but a mapping's takes CAP_SYS_ADMIN. */
static void add_held_paths(GPtrArray *paths, uint32_t pid, const char *path)
{
    CLEANUP(smaps_deinit) struct smaps map;
    smaps_init(&map, pid);
    for (uint32_t i = 0; i < map.areas->len; i++) {
        const struct smaps_area *area = smaps_area(&map, i);
        if (area->executable && g_str_has_prefix(area->name, path))
            g_ptr_array_add(paths,
                            g_strdup_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64,
                                            proc_living_thread(pid), area->start, area->end));
    }
    g_autoptr(GArray) descriptors = proc_descriptors(pid);
    for (uint32_t i = 0; i < descriptors->len; i++) {
        uint32_t fd = g_array_index(descriptors, uint32_t, i);
        g_autofree char *name = proc_descriptor_link(pid, fd);
        if (name && g_str_has_prefix(name, path))
            g_ptr_array_add(paths, proc_descriptor_path(pid, fd));
    }
    g_ptr_array_add(paths, proc_path(pid, "exe"));
}

/* A running process may hold a file that has been deleted, or never had a name. */
static void try_held_files(struct search *search)
{
    const struct module *module = search->module;
    if (!module->build_id)
        return;
    g_autoptr(GPtrArray) paths = paths_create();
    if (search->options->open_program)
        ADD_PATH(paths, search->options->open_program);
    if (search->options->live_pid && module->path && g_path_is_absolute(module->path))
        add_held_paths(paths, search->options->live_pid, module->path);
    for (size_t i = 0; i < paths->len && !search->binary; i++) {
        CLEANUP(elf_file_release)
        struct elf_file *file = open_build(paths->pdata[i], module->build_id);
        if (file)
            take(search, file);
    }
}

static void add_named_paths(GPtrArray *paths, const struct search *search, const char *name)
{
    const char *path = search->module->path;
    g_autofree char *recorded_folder = g_path_get_dirname(path);
    g_autofree char *folder = real_folder_of(search->binary ? search->binary->path : path);
    ADD_PATH(paths, folder, name);
    ADD_PATH(paths, folder, ".debug", name);
    for (size_t i = 0; i < search->roots->len; i++) {
        ADD_PATH(paths, search->roots->pdata[i], name);
        ADD_PATH(paths, search->roots->pdata[i], recorded_folder, name);
        if (strcmp(folder, recorded_folder) != 0)
            ADD_PATH(paths, search->roots->pdata[i], folder, name);
    }
}

static bool has_checksum(const struct elf_file *file, uint32_t checksum)
{
    size_t size = 0;
    const char *bytes = elf_rawfile(file->elf, &size);
    return bytes && libdeflate_crc32(0, bytes, size) == checksum;
}

static void try_debug_files(struct search *search)
{
    const struct module *module = search->module;
    uint32_t checksum = 0;
    const char *link =
        search->binary ? dwelf_elf_gnu_debuglink(search->binary->elf, &checksum) : NULL;
    g_autoptr(GPtrArray) paths = paths_create();
    add_build_id_paths(paths, search->roots, module->build_id);
    if (link && module->path)
        add_named_paths(paths, search, link);
    if (module->build_id && module->path) {
        g_autofree char *name = g_path_get_basename(module->path);
        g_autofree char *usual = g_strconcat(name, ".debug", NULL);
        add_named_paths(paths, search, usual);
    }
    for (size_t i = 0; i < paths->len && !search->files->debug; i++) {
        CLEANUP(elf_file_release)
        struct elf_file *file = elf_file_open(paths->pdata[i]);
        if (!file)
            continue;
        if (g_strcmp0(file->build_id, module->build_id) == 0 &&
            (module->build_id || has_checksum(file, checksum)))
            take(search, file);
        else
            pass_over(search, file);
    }
}

static void try_server(struct search *search, enum debuginfod_file kind)
{
    const char *build_id = search->module->build_id;
    g_autofree char *path = is_build_id(build_id) && !search->options->is_offline
                                ? debuginfod_fetch(kind, build_id, search->options->fetch_until_us)
                                : NULL;
    CLEANUP(elf_file_release) struct elf_file *file = open_build(path, build_id);
    if (file)
        take(search, file);
}

/* Adds the symbols that are no file's. */
static void take_last_resorts(struct module_files *files, const struct module *module)
{
    if (files->names_level == SYMBOLS_STRIPPED)
        files->more_names = elf_file_open_embedded(files->names);
    if (files->more_names)
        files->names_level = SYMBOLS_FUNCTIONS;
    if (!files->names && module->exports) {
        files->exports = g_strdup(module->exports);
        files->names_level = SYMBOLS_STRIPPED;
    }
}

static GPtrArray *list_homes(const struct search *search)
{
    const char *path = search->module->path, *debug = search->files->debug->path;
    GPtrArray *homes = file_search_copies(path, search->options);
    const char *others[] = {debug, path};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        g_ptr_array_add(homes, g_canonicalize_filename(others[i], NULL));
        g_autofree char *real = realpath(others[i], NULL);
        if (real)
            ADD_PATH(homes, real);
    }
    return homes;
}

void module_files_init(struct module_files *files, const struct module *module,
                       const struct symbolizer_options *options)
{
    *files = (struct module_files){.names_level = SYMBOLS_MISSING};
    g_autoptr(GPtrArray) roots = debug_roots(options);
    struct search search = {.module = module, .options = options, .files = files, .roots = roots};
    try_binaries(&search);
    if (!search.binary)
        try_held_files(&search);
    if (!files->debug)
        try_debug_files(&search);
    if (!files->debug)
        try_server(&search, DEBUGINFOD_DEBUG_FILE);
    if (!files->names && module->symbols < SYMBOLS_STRIPPED)
        try_server(&search, DEBUGINFOD_EXECUTABLE);
    take_last_resorts(files, module);
    files->homes = files->debug && module->path ? list_homes(&search) : paths_create();
    files->binary = search.binary;
}

void module_files_deinit(struct module_files *files)
{
    elf_file_close(files->binary);
    elf_file_close(files->names);
    elf_file_close(files->more_names);
    g_free(files->exports);
    g_free(files->other_build);
    g_clear_pointer(&files->homes, g_ptr_array_unref);
    elf_file_close(files->debug);
    elf_file_close(files->shared);
    *files = (struct module_files){0};
}

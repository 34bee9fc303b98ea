#include "symbols/log/placement.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/log/files.h"
#include "symbols/log/fit.h"

#include <errno.h>

#define NO_PROCESS ((struct process_id){0})
/* No file has this time, so the symbolizer takes none for a module that was not placed. */
#define UNPLACED_NS UINT64_MAX

struct placement {
    struct profile *profile;
    const struct symbolizer_options *options;
    GArray *offered;
};

static struct frame *frame_of(const struct profile *profile, const struct logged_caller *caller)
{
    ptrdiff_t index = caller - logged_caller(profile, (struct frame_id){0});
    return profile_frame(profile, (struct frame_id){(uint32_t)index});
}

static struct module module_of(struct profile *profile, const struct log_fit *fit, uint64_t bias)
{
    const struct elf_file *file = fit->file;
    if (profile->log->modified_ns && file->modified_ns > profile->log->modified_ns)
        profile_note(profile, NO_PROCESS, false,
                     "%s is newer than the log. It fits the logged callers, but if it was rebuilt, "
                     "lines may be off.",
                     file->path);
    Elf64_Phdr code = fit->code->len ? g_array_index(fit->code, Elf64_Phdr, 0) : (Elf64_Phdr){0};
    return (struct module){.path = profile_intern(profile, file->path),
                           .build_id = profile_intern(profile, file->build_id),
                           .modified_ns = file->build_id ? 0 : file->modified_ns,
                           .bias = bias,
                           .start = bias + fit->first_page,
                           .code_start = code.p_vaddr,
                           .code_end = code.p_vaddr + code.p_memsz,
                           .code_offset = code.p_offset};
}

static bool try_file(struct profile *profile, struct module *module, const GPtrArray *callers,
                     const struct log_candidate *candidate)
{
    CLEANUP(log_fit_close) struct log_fit fit = {0};
    if (!log_fit_open(&fit, candidate->path))
        return false;
    uint64_t bias = 0;
    enum fit_verdict verdict = log_fit_all(&fit, callers, candidate->loaded_at, &bias);
    if (verdict == FIT_OTHER_BUILD)
        module->symbols = SYMBOLS_MISMATCHED;
    if (verdict == FIT_AMBIGUOUS)
        profile_note(profile, NO_PROCESS, false,
                     "The log does not tell where %s was loaded; --pid does, while it runs.",
                     candidate->path);
    if (verdict != FIT_FOUND)
        return false;
    *module = module_of(profile, &fit, bias);
    for (guint i = 0; i < callers->len; i++)
        frame_of(profile, callers->pdata[i])->address -= bias;
    return true;
}

/* The loader opens libfoo.so.1, and the kernel shows libfoo.so.1.2.3. */
static bool may_stand_for(const struct log_candidate *candidate, const char *path)
{
    return (candidate->is_program && !logged_module_is_library(path)) ||
           g_str_has_prefix(text_basename(candidate->path), text_basename(path));
}

static void place_named(struct placement *placement, struct module *module,
                        const GPtrArray *callers)
{
    struct profile *profile = placement->profile;
    for (guint i = 0; i < placement->offered->len; i++) {
        struct log_candidate *offer = &g_array_index(placement->offered, struct log_candidate, i);
        if (may_stand_for(offer, module->path) && try_file(profile, module, callers, offer)) {
            offer->used = true;
            return;
        }
    }
    g_autoptr(GArray) guesses =
        log_files_guessed(module->path, profile->log->path, placement->options);
    for (guint i = 0; i < guesses->len; i++)
        if (try_file(profile, module, callers, &g_array_index(guesses, struct log_candidate, i)))
            return;
}

/* Moves the callers that lie in the file out of `callers`, and into a new module. */
static bool claim_callers(struct profile *profile, GPtrArray *callers,
                          const struct log_candidate *candidate)
{
    CLEANUP(log_fit_close) struct log_fit fit = {0};
    if (!log_fit_open(&fit, candidate->path))
        return false;
    uint64_t bias = 0;
    if (!log_fit_some(&fit, callers, candidate->loaded_at, &bias))
        return false;
    struct module_id module = profile_add_module(profile, module_of(profile, &fit, bias));
    for (guint i = callers->len; i-- > 0;) {
        struct frame *frame = frame_of(profile, callers->pdata[i]);
        if (log_fit_follows_call(&fit, frame->address - bias)) {
            frame->module = module;
            frame->address -= bias;
            g_ptr_array_remove_index_fast(callers, i);
        }
    }
    return true;
}

static void place_unnamed(struct placement *placement, GPtrArray *callers)
{
    for (guint i = 0; i < placement->offered->len && callers->len > 0; i++) {
        struct log_candidate *offer = &g_array_index(placement->offered, struct log_candidate, i);
        offer->used = claim_callers(placement->profile, callers, offer) || offer->used;
    }
}

static void place_all(struct placement *placement)
{
    struct profile *profile = placement->profile;
    g_autoptr(GPtrArray) by_module =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    while (by_module->len < profile->modules->len)
        g_ptr_array_add(by_module, g_ptr_array_new());
    for (struct frame_id id = {1}; id.index < profile->frames->len; id.index++)
        g_ptr_array_add(by_module->pdata[profile_frame(profile, id)->module.index],
                        logged_caller(profile, id));
    for (struct module_id id = {1}; id.index < by_module->len; id.index++) {
        struct module *module = profile_module(profile, id);
        module->modified_ns = UNPLACED_NS;
        if (strcmp(module->path, LOG_NO_MODULE) == 0)
            place_unnamed(placement, by_module->pdata[id.index]);
        else
            place_named(placement, module, by_module->pdata[id.index]);
    }
}

static void demangle_names(struct profile *profile)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) name = g_string_new(NULL);
    for (uint32_t i = 1; i < profile->locations->len; i++) {
        struct location *location = profile_location(profile, i);
        const char *demangled = g_hash_table_lookup(known, location->function);
        if (!demangled) {
            symbol_demangle(location->function, name);
            demangled = profile_intern(profile, name->str);
            g_hash_table_insert(known, (gpointer)location->function, (gpointer)demangled);
        }
        location->function = demangled;
    }
}

static bool check_executable(const char *path, struct error *error)
{
    if (access(path, R_OK) != 0)
        return error_set(error, "--exe %s: cannot open: %s", path, strerror(errno));
    CLEANUP(elf_file_release) struct elf_file *file = elf_file_open(path);
    return file || error_set(error, "--exe %s: not a 64-bit ELF program or library", path);
}

static void note_unused(const struct placement *placement)
{
    struct profile *profile = placement->profile;
    bool process_helped = false;
    for (guint i = 0; i < placement->offered->len; i++) {
        struct log_candidate *offer = &g_array_index(placement->offered, struct log_candidate, i);
        process_helped = process_helped || (offer->loaded_at && offer->used);
        if (!offer->loaded_at && !offer->used && profile->frames->len > 1)
            profile_note(profile, NO_PROCESS, false,
                         "%s does not fit the log's callers, so it was not used.", offer->path);
    }
    uint32_t pid = placement->options->live_pid;
    if (pid && !profile->log->live_process)
        profile_note(profile, NO_PROCESS, false,
                     "Process %u has ended or may not be read, so it gave no names.", pid);
    else if (pid && !process_helped && !placement->options->executables && profile->frames->len > 1)
        profile_note(profile, NO_PROCESS, false,
                     "Process %u maps nothing that fits the log's callers.", pid);
}

bool log_place_modules(struct profile *profile, const struct symbolizer_options *options,
                       struct error *error)
{
    for (char **path = options->executables; path && *path; path++)
        if (!check_executable(*path, error))
            return false;
    g_autoptr(GArray) offered = log_files_offered(options, &profile->log->live_process);
    struct placement placement = {profile, options, offered};
    place_all(&placement);
    note_unused(&placement);
    if (!options->keep_mangled)
        demangle_names(profile);
    for (struct process_id id = {1}; options->live_pid && id.index < profile->processes->len;
         id.index++)
        profile_process(profile, id)->pid = options->live_pid;
    return true;
}

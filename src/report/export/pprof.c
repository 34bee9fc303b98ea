/* pprof's format, with the sample types of Go's heap profiles.
 *
 * Messages that follow each other merge into one, so each element is encoded as a profile of its
 * own as soon as it is known. Mappings and locations have the ids of modules and frames.
 */
#include "analysis/stacks/patterns.h"
#include "analysis/waste_moments.h"
#include "base/copy.h"
#include "pprof.pb-c.h"
#include "profile/leaks.h"
#include "profile/totals.h"
#include "report/export/gzip.h"
#include "report/report.h"
#include "report/scope.h"

#include <string.h>

struct writer {
    const struct report_options *options;
    const struct profile *profile;
    GString *bytes;
    GHashTable *strings;   /* Text to its index. */
    GHashTable *functions; /* The indexes of a name and a file, to an id. */
    bool *frames_written;
    struct process_id largest;
    uint32_t stand_ins;
    const struct amount *wastes; /* By site id, if they are what is in use. */
};

/* An empty message of a type, with these fields set. */
#define MESSAGE(Type, type, ...)                                                                   \
    ((Pprof__##Type){.base = PROTOBUF_C_MESSAGE_INIT(&pprof__##type##__descriptor), __VA_ARGS__})

static void append(struct writer *writer, const Pprof__Profile *part)
{
    size_t start = writer->bytes->len;
    g_string_set_size(writer->bytes, start + pprof__profile__get_packed_size(part));
    pprof__profile__pack(part, (uint8_t *)writer->bytes->str + start);
}

/* Appends one element to a list of the profile. */
#define APPEND(writer, list, element)                                                              \
    append(writer, &MESSAGE(Profile, profile, .n_##list = 1, .list = &(typeof(element)){element}))

static uint64_t string_index(struct writer *writer, const char *text)
{
    gpointer index = NULL;
    text = text ? text : "";
    if (!g_hash_table_lookup_extended(writer->strings, text, NULL, &index)) {
        index = GUINT_TO_POINTER(g_hash_table_size(writer->strings));
        g_hash_table_insert(writer->strings, g_strdup(text), index);
        g_autofree char *valid = g_utf8_make_valid(text, -1);
        ProtobufCBinaryData bytes = {strlen(valid), (uint8_t *)valid};
        append(writer, &MESSAGE(Profile, profile, .n_strings = 1, .strings = &bytes));
    }
    return GPOINTER_TO_UINT(index);
}

static Pprof__Kind kind(struct writer *writer, const char *name, const char *unit)
{
    uint64_t name_index = string_index(writer, name);
    return MESSAGE(Kind, kind, .name = name_index, .unit = string_index(writer, unit));
}

/* An inspection knows only what is in use. */
static size_t first_kind(const struct profile *profile)
{
    return profile_is_inspection(profile) ? 2 : 0;
}

static void write_header(struct writer *writer)
{
    static const char *const names[] = {"alloc_objects", "alloc_space", "inuse_objects",
                                        "inuse_space"};
    const struct profile *profile = writer->profile;
    string_index(writer, "");
    for (size_t i = first_kind(profile); i < G_N_ELEMENTS(names); i++) {
        Pprof__Kind sample_kind = kind(writer, names[i], i % 2 ? "bytes" : "count");
        APPEND(writer, kinds, &sample_kind);
    }
    enum metric metric = writer->options->metric;
    const char *shown = names[metric == METRIC_ALLOCATIONS ? 0
                              : metric == METRIC_ALLOCATED ? 1
                                                           : 3];
    Pprof__Kind period_kind = kind(writer, "space", "bytes");
    append(writer, &MESSAGE(Profile, profile, .start_unix_ns = profile->start_unix_ns,
                            .duration_ns = profile->duration_ns, .period_kind = &period_kind,
                            .period = MAX(profile->sample_interval, 1),
                            .default_kind = string_index(writer, shown)));
}

static void write_comment(struct writer *writer, const char *label, const char *text)
{
    g_autofree char *comment = g_strconcat(label, text, NULL);
    uint64_t index = string_index(writer, comment);
    append(writer, &MESSAGE(Profile, profile, .n_comments = 1, .comments = &index));
}

static void write_comments(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    if (profile->command)
        write_comment(writer, "Command: ", profile->command);
    const struct report_options *options = writer->options;
    g_autofree char *scope = scope_of_selection(&options->selection);
    if (*scope)
        write_comment(writer, "Scope: ", scope);
    if (options->metric == METRIC_PEAK && options->metric_chosen)
        write_comment(writer, "In use: ", "at the peak");
    if (options->metric == METRIC_LEAKED)
        write_comment(writer, "In use: ",
                      leaks_total(&options->selection).coverage == COVERAGE_FULL
                          ? "leaked"
                          : "leaked, as far as a partial scan found");
    if (metric_needs_pages(options->metric)) {
        g_autofree char *use =
            g_strconcat(metric_names[options->metric], " ",
                        waste_moment_phrase(&options->selection, options->metric), NULL);
        write_comment(writer, "In use: ", use);
    }
    const GArray *notes = selection_notes(&options->selection);
    for (uint32_t i = 1; i < notes->len; i++) {
        const struct note *note = &g_array_index(notes, struct note, i);
        write_comment(writer, note->partial ? "Partial: " : "Note: ", note->text);
    }
}

/* Where code starts within a page, as lld's does, releases of pprof disagree on where its mapping
 * starts. All of them take the addresses in a mapping of everything for the file's own. */
static bool has_own_addresses(const struct module *module)
{
    return module->code_start % 4096 != 0;
}

static void write_mapping(struct writer *writer, struct module_id id)
{
    const struct module *module = profile_module(writer->profile, id);
    bool has_lines = module->symbols == SYMBOLS_LINES;
    Pprof__Mapping mapping =
        MESSAGE(Mapping, mapping, .id = id.index, .start = module->start, .end = module->end,
                .has_functions = module->symbols >= SYMBOLS_FUNCTIONS, .has_files = has_lines,
                .has_lines = has_lines, .has_inlined_calls = has_lines);
    if (has_own_addresses(module)) {
        mapping.start = 0;
        mapping.end = UINT64_MAX;
    } else if (module->code_end) {
        mapping.start = module->bias + module->code_start;
        mapping.end = module->bias + module->code_end;
        mapping.file_offset = module->code_offset;
    }
    mapping.path = string_index(writer, module->path);
    mapping.build_id = string_index(writer, module->build_id);
    APPEND(writer, mappings, &mapping);
}

/* Readers take the first mapping for the program. */
static void write_mappings(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    const char *program = profile_process(profile, writer->largest)->executable;
    for (int first = 1; first >= 0; first--)
        for (struct module_id id = {1}; id.index < profile->modules->len; id.index++)
            if ((profile_module(profile, id)->path == program) == first)
                write_mapping(writer, id);
}

static uint64_t function_id(struct writer *writer, const struct location *location)
{
    uint64_t name = string_index(writer, location->function);
    uint64_t file = string_index(writer, location->file);
    gpointer key = GSIZE_TO_POINTER(name << 32 | file);
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(writer->functions, key));
    if (!id) {
        id = g_hash_table_size(writer->functions) + 1;
        g_hash_table_insert(writer->functions, key, GUINT_TO_POINTER(id));
        APPEND(writer, functions,
               &MESSAGE(Function, function, .id = id, .name = name, .system_name = name,
                        .file = file));
    }
    return id;
}

/* A frame without a name gets no line, which leaves it for the reader to look up by build id. */
static void write_location(struct writer *writer, struct frame_id id)
{
    const struct frame *frame = profile_frame(writer->profile, id);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t i = 0; i < frame->location_count; i++) {
        const struct location *location =
            profile_location(writer->profile, frame->first_location + i);
        if (!location->function)
            continue;
        Pprof__Line line = MESSAGE(Line, line, .function = function_id(writer, location),
                                   .number = location->line);
        g_ptr_array_add(lines, copy_of(&line, sizeof line));
    }
    const struct module *module = profile_module(writer->profile, frame->module);
    uint64_t bias = has_own_addresses(module) ? 0 : module->bias;
    uint64_t call = frame->module.index ? bias + frame->address - 1 : 0;
    /* Outside its mapping, an address would be given another's name. */
    bool is_mapped = !module->code_end || has_own_addresses(module) ||
                     (frame->address > module->code_start && frame->address <= module->code_end);
    APPEND(writer, locations,
           &MESSAGE(Location, location, .id = id.index,
                    .mapping = is_mapped ? frame->module.index : 0, .address = call,
                    .n_lines = lines->len, .lines = (Pprof__Line **)lines->pdata));
}

/* Readers would list a sample without locations nowhere. Its id is one that no frame has. */
static uint64_t write_stand_in(struct writer *writer, const struct site *site)
{
    uint64_t function = function_id(writer, &(struct location){.function = site_stand_in(site)});
    uint64_t id = writer->profile->frames->len + writer->stand_ins++;
    Pprof__Line *line = &MESSAGE(Line, line, .function = function);
    APPEND(writer, locations, &MESSAGE(Location, location, .id = id, .n_lines = 1, .lines = &line));
    return id;
}

static GArray *locations_of_site(struct writer *writer, const struct site *site)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct stack_id stack = site->stack;
    if (!stack.index)
        g_array_append_vals(ids, &(uint64_t){write_stand_in(writer, site)}, 1);
    for (; stack.index; stack = profile_stack(writer->profile, stack)->caller) {
        struct frame_id frame = profile_stack(writer->profile, stack)->frame;
        if (!writer->frames_written[frame.index])
            write_location(writer, frame);
        writer->frames_written[frame.index] = true;
        g_array_append_vals(ids, &(uint64_t){frame.index}, 1);
    }
    return ids;
}

static struct amount in_use(const struct writer *writer, struct site_id id)
{
    if (writer->wastes)
        return writer->wastes[id.index];
    const struct site *site = selection_site(&writer->options->selection, id);
    const struct account *account = &site->account;
    if (writer->options->metric == METRIC_LEAKED)
        return (struct amount){account->leaked, account->leaked_blocks};
    if (writer->options->metric != METRIC_PEAK || !writer->options->metric_chosen)
        return (struct amount){account->live, account->live_blocks};
    if (site->process.index == writer->largest.index)
        return (struct amount){account->peak, account->peak_blocks};
    return (struct amount){0};
}

static Pprof__Label label(struct writer *writer, const char *key, const char *text)
{
    uint64_t key_index = string_index(writer, key);
    return MESSAGE(Label, label, .key = key_index, .text = string_index(writer, text));
}

static void write_sample(struct writer *writer, struct site_id id, const char *process)
{
    const struct site *site = selection_site(&writer->options->selection, id);
    g_autoptr(GArray) locations = locations_of_site(writer, site);
    struct amount used = in_use(writer, id);
    uint64_t values[] = {site->account.allocations, site->account.allocated, used.blocks,
                         used.bytes};
    size_t first = first_kind(writer->profile);
    Pprof__Label process_label = label(writer, "process", process);
    Pprof__Label thread_label = label(writer, "thread", site->thread);
    Pprof__Label *labels[] = {&process_label, &thread_label};
    APPEND(writer, samples,
           &MESSAGE(Sample, sample, .n_locations = locations->len,
                    .locations = (uint64_t *)locations->data,
                    .n_values = G_N_ELEMENTS(values) - first, .values = values + first,
                    .n_labels = thread_label.text ? 2 : 1, .labels = labels));
}

static void write_samples(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(names, process_label(profile, (struct process_id){0}));
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++)
        g_ptr_array_add(names, process_name(profile_process(profile, id)));
    for (struct site_id id = {1}; id.index < selection_sites(&writer->options->selection)->len;
         id.index++) {
        const struct site *site = selection_site(&writer->options->selection, id);
        if (selection_has_site(&writer->options->selection, site))
            write_sample(writer, id, names->pdata[site->process.index]);
    }
}

void report_pprof(const struct report_options *options, FILE *out)
{
    const struct profile *profile = options->selection.profile;
    g_autoptr(GString) bytes = g_string_new(NULL);
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) functions = g_hash_table_new(paths_hash_ids, NULL);
    g_autofree bool *frames_written = g_new0(bool, profile->frames->len);
    struct totals totals[SPACE_COUNT];
    totals_init(totals, &options->selection);
    g_autofree struct amount *wastes =
        metric_needs_pages(options->metric) ? waste_amounts(profile, options->metric) : NULL;
    struct writer writer = {options,
                            profile,
                            bytes,
                            strings,
                            functions,
                            frames_written,
                            .largest = totals[options->selection.space].largest,
                            .wastes = wastes};
    totals_deinit(totals);

    write_header(&writer);
    write_comments(&writer);
    write_mappings(&writer);

    write_samples(&writer);
    g_autoptr(GBytes) packed = gzip_compress(bytes->str, bytes->len);
    fwrite(g_bytes_get_data(packed, NULL), 1, g_bytes_get_size(packed), out);
}

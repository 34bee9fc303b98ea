/* heaptrace-summary: prints the census on its standard input as heaptrace's summary. */
#include "base/cleanup.h"
#include "base/text.h"
#include "formats/ledger/stacks.h"
#include "ledger/census_layout.h"
#include "symbols/symbolizer.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#define CALL_NAME(name, text) text,

struct summary {
    struct census_trailer trailer;
    struct ledger_file file;
    struct image image;
    struct profile profile;
    struct id_map ids;
    GArray *sites;
    GString **backtraces; /* By site, once it is needed. Empty for one that is left out. */
    char *allocator;
    bool partial;
};

static bool read_stacks(struct summary *summary)
{
    struct ledger_file *file = &summary->file;
    struct image *image = &summary->image;
    if (!ledger_file_image(file, summary->trailer.image, image))
        return false;
    CLEANUP(stack_merger_deinit) struct stack_merger merger;
    stack_merger_init(&merger, &summary->profile);
    bool sound = ledger_file_extend(file, image, LEDGER_SITES, summary->sites) &&
                 stack_merger_add_frames(&merger, file, image, &summary->ids) &&
                 stack_merger_add_stacks(&merger, file, image, &summary->ids);
    summary->allocator = ledger_file_bytes(file, image->allocator, PATH_MAX);
    summary->backtraces = g_new0(GString *, summary->sites->len);
    summary->partial |= !sound || image->losses || image->flags & LEDGER_IMAGE_SKIPPED;
    return true;
}

static void resolve_symbols(struct profile *profile)
{
    struct symbolizer *symbolizer = symbolizer_create(&(struct symbolizer_options){0});
    symbolizer_resolve(symbolizer, profile);
    symbolizer_destroy(symbolizer);
}

static void add_line(GString *out, uint64_t address, struct location location, const char *module)
{
    g_autofree char *function = text_safe(location.function ? location.function : "??");
    g_autofree char *place = text_safe(location.file ? text_basename(location.file) : module);
    g_string_append_printf(out, "  |__  0x%-13" PRIx64 ": %25s (in %s:%u)\n", address, function,
                           place, location.line);
}

static void add_frame(GString *out, const struct profile *profile, const struct frame *frame)
{
    const struct module *module = profile_module(profile, frame->module);
    uint64_t call = frame->address ? module->bias + frame->address - 1 : 0;
    for (uint32_t i = 0; i < MAX(frame->location_count, 1); i++)
        add_line(out, call,
                 *profile_location(profile, frame->location_count ? frame->first_location + i : 0),
                 module->path ? module->path : "??");
}

/* The loader keeps the tables of finished threads for new ones, and no program can free them. */
static bool is_the_loaders(const struct profile *profile, struct stack_id id)
{
    const struct frame *frame = profile_frame(profile, profile_stack(profile, id)->frame);
    const char *path = profile_module(profile, frame->module)->path;
    return path && g_pattern_match_simple("ld-*.so*", text_basename(path));
}

static GString *describe_site(const struct summary *summary, struct ledger_site site)
{
    static const char *const names[] = {LEDGER_CALLS(CALL_NAME)};
    const struct profile *profile = &summary->profile;
    struct stack_id id = id_map_stack(&summary->ids, site.stack);
    GString *out = g_string_new("");
    if (is_the_loaders(profile, id))
        return out;
    const char *allocator = summary->allocator;
    add_line(out, summary->trailer.calls[site.call <= LEDGER_CALL_PVALLOC ? site.call : 0],
             (struct location){.function = site.call < LEDGER_CALL_COUNT ? names[site.call] : NULL},
             allocator && *allocator ? allocator : "libc.so.6");
    for (; id.index; id = profile_stack(profile, id)->caller)
        add_frame(out, profile, profile_frame(profile, profile_stack(profile, id)->frame));
    return out;
}

static bool print_block(struct summary *summary, struct census_block block)
{
    uint64_t index = block.site - 1;
    if (index >= summary->sites->len) {
        summary->partial = true;
        return false;
    }
    GString **backtrace = &summary->backtraces[index];
    if (!*backtrace)
        *backtrace =
            describe_site(summary, g_array_index(summary->sites, struct ledger_site, index));
    if ((*backtrace)->len == 0)
        return false;
    fprintf(stderr, "Backtrace of heap-pointer : 0x%" PRIx64 "\n", block.address);
    fwrite((*backtrace)->str, 1, (*backtrace)->len, stderr);
    fputc('\n', stderr);
    return true;
}

static void print_summary(struct summary *summary)
{
    fputs("\nHEAP TRACE SUMMARY:\n", stderr);
    uint64_t leaked = 0;
    fseeko(stdin, (off_t)summary->trailer.first_block, SEEK_SET);
    struct census_block block;
    for (uint64_t i = 0; i < summary->trailer.block_count && !ferror(stderr); i++)
        leaked += fread(&block, sizeof block, 1, stdin) == 1 && print_block(summary, block);
    if (summary->partial)
        fputs("Heap trace: this list is partial, as recording was sampled, paused or short of "
              "memory or disk space\n",
              stderr);
    if (leaked)
        fprintf(stderr, "\nHeap trace: Memory leak at %" PRIu64 " blocks !!!\n\n", leaked);
    else if (!summary->partial)
        fputs("\nHeap trace: All heap blocks were freed !!!\n\n", stderr);
}

static bool read_census(struct summary *summary)
{
    struct ledger_header header;
    struct error ignored;
    if (fseeko(stdin, -(off_t)sizeof summary->trailer, SEEK_END) != 0 ||
        fread(&summary->trailer, sizeof summary->trailer, 1, stdin) != 1 ||
        !ledger_file_header(&summary->file, &header, "", &ignored))
        return false;
    summary->partial = header.sample_interval != 0;
    return !summary->trailer.image || read_stacks(summary);
}

int main(void)
{
    /* Static, since the process is about to exit and freeing takes time. */
    static struct summary summary;
    static char buffer[1 << 16];
    setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
    ledger_file_init(&summary.file, STDIN_FILENO);
    profile_init(&summary.profile);
    id_map_init(&summary.ids);
    summary.sites = g_array_new(FALSE, FALSE, sizeof(struct ledger_site));
    if (!read_census(&summary)) {
        fputs("Heap trace: no summary: the list of blocks is damaged\n", stderr);
        return 2;
    }
    if (summary.trailer.block_count)
        resolve_symbols(&summary.profile);
    print_summary(&summary);
    return 0;
}

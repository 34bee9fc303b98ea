#include "live_table.h"

#include "base/cleanup.h"
#include "formats/log/blocks.h"
#include "formats/log/mappings.h"
#include "report/events/events.h"
#include "report/text/backtrace.h"

#include <inttypes.h>
#include <sys/mman.h>

enum { MOST_PER_CALL = 100, SIZE_COLUMN = 2 };

/* What the blocks of one owner have in common. */
struct origin {
    const char *call;
    struct stack_id stack;
    uint32_t thread, protection;
    bool mapped;
};

struct row {
    uint64_t address, size;
    const struct origin *origin;
};

struct census {
    struct process_id process;
    struct log_blocks blocks;
    GSequence *mappings;
    GPtrArray *origins;    /* By owner. */
    GHashTable *owners;    /* By origin. */
    uint64_t *occurrences; /* By stack id. */
};

static guint origin_hash(gconstpointer key)
{
    const struct origin *origin = key;
    return (origin->stack.index * 8191 + origin->thread) * 31 + g_direct_hash(origin->call);
}

static gboolean origin_equal(gconstpointer left, gconstpointer right)
{
    const struct origin *a = left;
    const struct origin *b = right;
    return a->call == b->call && a->stack.index == b->stack.index && a->thread == b->thread &&
           a->protection == b->protection;
}

static void census_init(struct census *census, const struct profile *profile)
{
    *census = (struct census){.mappings = log_mappings_create(),
                              .origins = g_ptr_array_new_with_free_func(g_free),
                              .owners = g_hash_table_new(origin_hash, origin_equal),
                              .occurrences = g_new0(uint64_t, profile->stacks->len)};
    g_ptr_array_add(census->origins, NULL);
}

static void census_deinit(struct census *census)
{
    log_blocks_deinit(&census->blocks);
    g_sequence_free(census->mappings);
    g_hash_table_unref(census->owners);
    g_ptr_array_unref(census->origins);
    g_free(census->occurrences);
}

static uint32_t owner_of(struct census *census, const struct event *event)
{
    struct origin origin = {event_call_name(event), event->stack, event->thread, event->protection,
                            event->kind == EVENT_MAP};
    census->occurrences[event->stack.index]++;
    uint32_t owner = GPOINTER_TO_UINT(g_hash_table_lookup(census->owners, &origin));
    if (owner)
        return owner;
    struct origin *kept = g_new(struct origin, 1);
    *kept = origin;
    g_hash_table_insert(census->owners, kept, GUINT_TO_POINTER(census->origins->len));
    g_ptr_array_add(census->origins, kept);
    return census->origins->len - 1;
}

static bool count_event(const struct event *seen, void *context)
{
    struct census *census = context;
    struct event event = *seen;
    /* Of logs that were joined, the last is shown. */
    if (event.process.index != census->process.index)
        log_blocks_deinit(&census->blocks);
    census->process = event.process;
    log_blocks_apply(&census->blocks, &event,
                     event_makes_block(&event) ? owner_of(census, &event) : 0);
    if (event.failed || (event.kind != EVENT_MAP && event.kind != EVENT_UNMAP))
        return true;
    struct log_mapping range = log_mapping_of(event.block, event.size, 0);
    log_mappings_cut(census->mappings, range, NULL, NULL);
    if (event.kind == EVENT_MAP && range.start < range.end) {
        range.owner = owner_of(census, &event);
        log_mappings_add(census->mappings, range);
    }
    return true;
}

static gint by_address(gconstpointer left, gconstpointer right)
{
    uint64_t a = ((const struct row *)left)->address;
    uint64_t b = ((const struct row *)right)->address;
    return (a > b) - (a < b);
}

static gint largest_first(gconstpointer left, gconstpointer right)
{
    uint64_t a = ((const struct row *)left)->size;
    uint64_t b = ((const struct row *)right)->size;
    return a == b ? by_address(left, right) : (a < b) - (a > b);
}

static GArray *live_rows(const struct census *census)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct row));
    for (size_t i = 0; i < census->blocks.live.capacity; i++) {
        struct log_entry block = census->blocks.live.entries[i];
        struct row row = {block.key, block.amount, census->origins->pdata[block.id]};
        if (block.id)
            g_array_append_val(rows, row);
    }
    for (GSequenceIter *at = g_sequence_get_begin_iter(census->mappings);
         !g_sequence_iter_is_end(at); at = g_sequence_iter_next(at)) {
        const struct log_mapping *mapping = g_sequence_get(at);
        struct row row = {mapping->start, mapping->end - mapping->start,
                          census->origins->pdata[mapping->owner]};
        g_array_append_val(rows, row);
    }
    return rows;
}

static bool is_writable_code(const struct origin *origin)
{
    return (origin->protection & PROT_WRITE) && (origin->protection & PROT_EXEC);
}

static void keep_largest(GArray *rows)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    g_array_sort(rows, largest_first);
    guint kept = 0;
    for (guint i = 0; i < rows->len; i++) {
        struct row row = g_array_index(rows, struct row, i);
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, row.origin->call));
        if (count >= MOST_PER_CALL && !is_writable_code(row.origin))
            continue;
        g_hash_table_insert(counts, (gpointer)row.origin->call, GUINT_TO_POINTER(count + 1));
        g_array_index(rows, struct row, kept++) = row;
    }
    g_array_sort(g_array_set_size(rows, kept), by_address);
}

static char *call_text(const struct origin *origin)
{
    uint32_t flags = origin->protection;
    if (!origin->mapped)
        return g_strdup(origin->call);
    return g_strdup_printf("%s %c%c%c%s", origin->call, flags & PROT_READ ? 'r' : '-',
                           flags & PROT_WRITE ? 'w' : '-', flags & PROT_EXEC ? 'x' : '-',
                           is_writable_code(origin) ? ", writable and executable" : "");
}

/* Takes over the text. */
static struct html_cell text_cell(struct live_table *table, char *text)
{
    struct html_cell cell = {.text = g_string_chunk_insert_const(table->texts, text)};
    g_free(text);
    return cell;
}

static const struct html_column columns[] = {{"Address", HTML_TEXT},     {"Call", HTML_TEXT},
                                             {"Size", HTML_BYTES},       {"Thread", HTML_TEXT},
                                             {"Stack seen", HTML_COUNT}, {"Backtrace", HTML_TEXT}};

static void add_row(struct live_table *table, struct paths *paths, const struct census *census,
                    const struct row *row)
{
    const struct origin *origin = row->origin;
    struct html_cell cells[G_N_ELEMENTS(columns)] = {
        text_cell(table, g_strdup_printf("0x%012" PRIx64, row->address)),
        text_cell(table, call_text(origin)),
        {.number = row->size},
        text_cell(table, origin->thread ? g_strdup_printf("%u", origin->thread) : g_strdup("")),
        {.number = origin->stack.index ? census->occurrences[origin->stack.index] : 0},
        text_cell(table, backtrace_text(paths, origin->stack, SIZE_MAX))};
    g_array_append_vals(table->cells, cells, G_N_ELEMENTS(cells));
}

bool live_table_init(struct live_table *table, const struct profile *profile, struct error *error)
{
    CLEANUP(census_deinit) struct census census;
    census_init(&census, profile);
    if (!profile->events->visit(profile->events, count_event, &census, error))
        return false;
    g_autoptr(GArray) rows = live_rows(&census);
    keep_largest(rows);

    table->cells = g_array_new(FALSE, FALSE, sizeof(struct html_cell));
    table->texts = g_string_chunk_new(1 << 14);
    CLEANUP(paths_deinit) struct paths paths = {0};
    paths_init(&paths, profile, DETAIL_FULL, NULL);
    for (guint i = 0; i < rows->len; i++)
        add_row(table, &paths, &census, &g_array_index(rows, struct row, i));
    table->table = (struct html_table){
        .title = "Live blocks and mappings",
        .caption = "The 100 largest of each call that were live at the end, and every mapping that "
                   "is writable and executable. The map shows them in order of address. “Stack "
                   "seen” counts all allocations with that backtrace, freed or not.",
        .columns = columns,
        .cells = (const struct html_cell *)table->cells->data,
        .column_count = G_N_ELEMENTS(columns),
        .row_count = rows->len,
        .map_column = SIZE_COLUMN};
    return true;
}

void live_table_deinit(struct live_table *table)
{
    g_clear_pointer(&table->cells, g_array_unref);
    g_clear_pointer(&table->texts, g_string_chunk_free);
}

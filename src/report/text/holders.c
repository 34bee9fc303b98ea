#include "report/text/holders.h"

#include "analysis/stacks/names.h"
#include "base/text.h"
#include "report/text/block_columns.h"

enum { MOST_PATHS = 2, FULL_PATHS = 10, STEPS_AT_EACH_END = 2, MOST_ROOTS = 5, NOTABLE_PART = 10 };

char *holder_text_site(struct layout *layout, struct site_id site)
{
    const struct place *place =
        headings_find(&layout->paths.headings, profile_site(layout->profile, site)).place;
    g_autofree char *source = layout_source(layout, place);
    return g_strconcat(place->name, *source ? " " : "", source, NULL);
}

static char *describe_global(const struct layout *layout, const struct holder *holder,
                             const char *member)
{
    const char *path = holder->file ? holder->file : holder->module ? holder->module : "?";
    if (!layout->options->full)
        path = text_basename(path);
    if (!holder->name)
        return g_strdup_printf("a global of %s", path);
    g_autoptr(GString) name = g_string_new(holder->name);
    name_append_member(name, member);
    return holder->file ? g_strdup_printf("`%s` (%s:%u)", name->str, path, holder->line)
                        : g_strdup_printf("`%s` (%s)", name->str, path);
}

static bool has_unknown_blocks(const struct profile *profile, struct process_id process)
{
    for (uint32_t i = 1; i < profile->scans->len; i++)
        if (profile_scan(profile, i)->process.index == process.index)
            return scan_lacks_blocks(profile_scan(profile, i));
    return false;
}

static char *describe_blocks(struct layout *layout, const struct holder *holder, const char *member)
{
    g_autofree char *site = holder_text_site(layout, holder->site);
    bool inspected = profile_process(layout->profile, holder->process)->inspected;
    if (!holder->type)
        return g_strconcat(inspected                 ? ""
                           : holder->own.blocks == 1 ? "block from "
                                                     : "blocks from ",
                           site, NULL);
    g_autofree char *type = layout_type(layout, holder->type, member);
    return layout->options->full && !inspected ? g_strconcat(type, " from ", site, NULL)
                                               : g_steal_pointer(&type);
}

static char *describe_alone(struct layout *layout, const struct holder *holder, const char *member)
{
    const char *thread = holder->name ? holder->name : "?";
    switch (holder->kind) {
    case HOLDER_BLOCKS:
        return describe_blocks(layout, holder, member);
    case HOLDER_GLOBAL:
        return describe_global(layout, holder, member);
    case HOLDER_STACK:
        return member ? g_strdup_printf("`%s` on the stack of thread %s", member, thread)
                      : g_strdup_printf("the stack of thread %s", thread);
    case HOLDER_THREAD_LOCAL:
        return g_strdup_printf("a thread-local of thread %s", thread);
    case HOLDER_MAPPING:
        if (profile_is_inspection(layout->profile))
            return g_strdup("mapped memory outside the heap");
        return g_strdup(has_unknown_blocks(layout->profile, holder->process)
                            ? "unrecorded blocks or mapped memory"
                            : "memory that the program mapped");
    case HOLDER_UNBOOKED:
        return g_strdup("blocks that were inherited or not recorded");
    case HOLDER_RUNTIME:
        return g_strdup("the loader or the allocator");
    case HOLDER_KERNEL:
        return g_strdup("the kernel, in an epoll set or a timer");
    case HOLDER_ANNOTATION:
        return g_strdup("an annotation for LeakSanitizer");
    }
    g_assert_not_reached();
}

/* `member` leads on from it, and may be NULL. */
static char *describe(struct layout *layout, const struct holder *holder, const char *member)
{
    g_autofree char *text = describe_alone(layout, holder, member);
    return g_strconcat(text, holder->shared ? " and other roots" : "", NULL);
}

static void print_step(struct layout *layout, const char *before, const struct holder *holder,
                       const char *member, uint64_t below)
{
    g_autofree char *name = describe(layout, holder, member);
    g_autofree char *text = g_strconcat(before, name, NULL);
    screen_field(&layout->screen, *before ? 1 : 0, holder->parent ? STYLE_PLAIN : STYLE_NAME, text);
    /* A step that retains little more than the next needs no figure of its own. */
    if (layout->options->full || holder->retained.bytes - below > below / NOTABLE_PART) {
        g_autofree char *size =
            g_strdup_printf("[retains %s]", units_size(holder->retained.bytes).text);
        screen_field(&layout->screen, 1, STYLE_FAINT, size);
    }
}

static void print_path(struct layout *layout, const struct holder *last, uint64_t whole)
{
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    for (const struct holder *step = last; step->process.index;
         step = profile_holder(layout->profile, step->parent))
        g_ptr_array_add(path, (gpointer)step);
    screen_indent(&layout->screen, layout_row_indent(layout, METRIC_LIVE));
    bool is_most = last->own.bytes >= whole - whole / NOTABLE_PART;
    screen_prose(&layout->screen, STYLE_PLAIN, "%s%sheld by",
                 is_most ? "" : units_size(last->own.bytes).text, is_most ? "" : " ");
    screen_put(&layout->screen, STYLE_PLAIN, " ");
    for (guint i = path->len - 1; i > 0; i--) {
        const struct holder *next = path->pdata[i - 1];
        if (layout->options->full || i <= STEPS_AT_EACH_END || i + STEPS_AT_EACH_END >= path->len)
            print_step(layout, i + 1 == path->len ? "" : "→ ", path->pdata[i], next->member,
                       i == 1 ? last->own.bytes : next->retained.bytes);
        else if (i == STEPS_AT_EACH_END + 1)
            screen_field(&layout->screen, 1, STYLE_FAINT, "→ …");
    }
    screen_field(&layout->screen, 1, STYLE_PLAIN, "→ these");
    if (layout->profile->scans->len > 2) {
        g_autofree char *process = process_label(layout->profile, last->process);
        screen_field(&layout->screen, 2, STYLE_FAINT, process);
    }
    screen_end_line(&layout->screen);
}

static gint compare_amounts(struct amount a, struct amount b)
{
    return (a.bytes < b.bytes) - (a.bytes > b.bytes);
}

static gint by_own(gconstpointer a, gconstpointer b)
{
    return compare_amounts((*(struct holder *const *)a)->own, (*(struct holder *const *)b)->own);
}

static gint by_retained(gconstpointer a, gconstpointer b)
{
    return compare_amounts((*(struct holder *const *)a)->retained,
                           (*(struct holder *const *)b)->retained);
}

/* The step that hangs from the root. */
static const struct holder *top_above(const struct profile *profile, const struct holder *holder)
{
    while (profile_holder(profile, holder->parent)->parent)
        holder = profile_holder(profile, holder->parent);
    return holder;
}

static const struct holder *root_above(const struct profile *profile, const struct holder *holder)
{
    return profile_holder(profile, top_above(profile, holder)->parent);
}

/* One stale pointer into a list makes its tail shared among the roots of that kind. The tail's
 * path then starts at no named member, and is the end of the head's. */
static bool may_be_tail_of(const struct profile *profile, const struct holder *tail,
                           const struct holder *head)
{
    const struct holder *top = top_above(profile, tail), *root = root_above(profile, tail);
    /* An inspection's blocks have only a size or a type in common, which is too little to doubt a
     * variable of the program's. */
    if (profile_is_inspection(profile) && (!tail->type || root->file))
        return false;
    if (!root->shared || top->member || root->kind != root_above(profile, head)->kind)
        return false;
    while (tail != top && tail->site.index == head->site.index) {
        tail = profile_holder(profile, tail->parent);
        head = profile_holder(profile, head->parent);
    }
    return tail->site.index == head->site.index;
}

/* Where the largest is such a tail, the head still shows whose list it is. */
static const struct holder *find_unshared(const struct profile *profile, const GPtrArray *holders)
{
    for (guint i = 1; i < holders->len; i++) {
        const struct holder *largest = holders->pdata[0], *holder = holders->pdata[i];
        const struct holder *root = root_above(profile, holder);
        if (!root->shared && may_be_tail_of(profile, largest, holder))
            return root->name != root_above(profile, largest)->name ? holder : NULL;
    }
    return NULL;
}

/* By one member of one root, whether other roots share them or not. */
static bool start_alike(const struct profile *profile, const struct holder *a,
                        const struct holder *b)
{
    const struct holder *one = root_above(profile, a), *other = root_above(profile, b);
    return one->kind == other->kind && one->name == other->name && one->module == other->module &&
           one->file == other->file &&
           top_above(profile, a)->member == top_above(profile, b)->member;
}

static guint hash_origin(gconstpointer holder)
{
    return ((const struct holder *)holder)->parent;
}

static gboolean have_one_origin(gconstpointer first, gconstpointer second)
{
    const struct holder *a = first, *b = second;
    return a->parent == b->parent && a->member == b->member;
}

/* Returns copies. An entry's stacks that hang from one member would read alike, so they are one. */
static GPtrArray *holders_of_entry(const struct profile *profile, const struct ranking *ranking,
                                   size_t index)
{
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_parent = g_hash_table_new(hash_origin, have_one_origin);
    for (uint32_t i = 1; i < profile->holders->len; i++) {
        const struct holder *holder = profile_holder(profile, i);
        if (ranking->site_ranks[holder->site.index] != index + 1)
            continue;
        struct holder *sum = g_hash_table_lookup(by_parent, holder);
        if (sum) {
            amount_add(&sum->own, holder->own);
            continue;
        }
        sum = g_new(struct holder, 1);
        *sum = *holder;
        g_hash_table_add(by_parent, sum);
        g_ptr_array_add(found, sum);
    }
    return found;
}

void holder_text_print(struct layout *layout, const struct ranking *ranking, size_t index)
{
    g_autoptr(GPtrArray) found = holders_of_entry(layout->profile, ranking, index);
    g_ptr_array_sort(found, by_own);
    uint64_t whole = ranking->entries[index].value;
    const struct holder *unshared = find_unshared(layout->profile, found);
    if (unshared)
        print_path(layout, unshared, whole);
    for (guint i = 0; i < MIN(found->len, layout->options->full ? FULL_PATHS : MOST_PATHS); i++) {
        const struct holder *holder = found->pdata[i];
        if (holder != unshared &&
            (i == 0 || layout->options->full || holder->own.bytes >= whole / NOTABLE_PART))
            print_path(layout, holder, whole);
    }
}

char *holder_text_root(struct layout *layout, const struct ranking *ranking, size_t index)
{
    g_autoptr(GPtrArray) found = holders_of_entry(layout->profile, ranking, index);
    if (!found->len)
        return NULL;
    g_ptr_array_sort(found, by_own);
    const struct holder *first = find_unshared(layout->profile, found) ?: found->pdata[0];
    uint64_t held = 0;
    for (guint i = 0; i < found->len; i++) {
        const struct holder *holder = found->pdata[i];
        if (start_alike(layout->profile, holder, first) ||
            may_be_tail_of(layout->profile, holder, first))
            held += holder->own.bytes;
    }
    const struct account *account = &ranking->entries[index].account;
    uint64_t whole = account->live - MIN(account->live, account->leaked);
    bool is_most = held >= whole - whole / NOTABLE_PART;
    g_autofree char *name = describe(layout, root_above(layout->profile, first),
                                     top_above(layout->profile, first)->member);
    if (!is_most)
        return g_strdup_printf("%s held by %s", units_size(held).text, name);
    return g_strdup_printf("%sheld by %s", account->leaked ? "the rest " : "", name);
}

void holder_text_print_roots(struct layout *layout, const char *title)
{
    const struct selection *selection = layout->selection;
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    for (uint32_t i = 1; i < layout->profile->holders->len; i++) {
        struct holder *holder = profile_holder(layout->profile, i);
        if (!holder->parent && selection_has_process(selection, holder->process))
            g_ptr_array_add(roots, holder);
    }
    if (!roots->len || selection->stacks)
        return;
    g_ptr_array_sort(roots, by_retained);
    uint64_t total = layout->findings.leaks.reachable.bytes;
    layout_title(layout, title);
    size_t shown = MIN(roots->len, layout->options->top ?: MOST_ROOTS);
    struct block_columns columns = {0};
    for (guint i = 0; i < shown; i++) {
        const struct holder *root = roots->pdata[i];
        g_autofree char *name = describe(layout, root, NULL);
        block_columns_widen(&columns, layout, name, root->retained.blocks);
    }
    for (guint i = 0; i < shown; i++) {
        const struct holder *root = roots->pdata[i];
        g_autofree char *name = describe(layout, root, NULL);
        g_autofree char *process = process_label(layout->profile, root->process);
        layout_start_row(layout, METRIC_LIVE, root->retained.bytes, total);
        block_columns_print(&columns, layout, STYLE_NAME, name, root->retained.blocks);
        if (layout->profile->scans->len > 2)
            screen_field(&layout->screen, 2, STYLE_FAINT, process);
        screen_end_line(&layout->screen);
    }
}

#include "report/html/processes.h"

#include "analysis/process_tree.h"
#include "base/copy.h"
#include "profile/metric.h"
#include "report/json/account.h"
#include "report/json/values.h"

json_t *html_process_tree(const struct selection *selection, const struct totals *totals)
{
    uint32_t left_out = 0, process_count = selection->profile->processes->len;
    g_autofree uint32_t *row_ids = g_new0(uint32_t, process_count);
    g_autoptr(GArray) rows = process_tree_rows(selection, totals, SIZE_MAX, &left_out, row_ids);
    g_autofree json_t **members = g_new0(json_t *, rows->len + 1);
    json_t *list = json_array();
    for (uint32_t i = 0; i < rows->len; i++) {
        const struct process_row *row = &g_array_index(rows, struct process_row, i);
        members[row->id] = json_array();
        json_array_append_new(list, json_pack("{so so so}", "depth", json_count(row->depth),
                                              "largest", json_count(row->largest.index), "members",
                                              members[row->id]));
    }
    for (uint32_t id = 1; id < process_count; id++)
        if (row_ids[id])
            json_array_append_new(members[row_ids[id]], json_count(id));
    return list;
}

static guint thread_hash(gconstpointer key)
{
    const struct site *site = key;
    return g_direct_hash(site->thread) + site->process.index * 65599;
}

static gboolean thread_equal(gconstpointer left, gconstpointer right)
{
    const struct site *a = left, *b = right;
    return a->process.index == b->process.index && a->thread == b->thread &&
           a->main_thread == b->main_thread;
}

json_t *html_threads(const struct selection *selection)
{
    g_autoptr(GHashTable) known = g_hash_table_new(thread_hash, thread_equal);
    g_autoptr(GPtrArray) sums = g_ptr_array_new_with_free_func(g_free);
    for (struct site_id id = {1}; id.index < selection_sites(selection)->len; id.index++) {
        const struct site *site = selection_site(selection, id);
        if (!selection_has_site(selection, site))
            continue;
        struct site *sum = g_hash_table_lookup(known, site);
        if (sum) {
            account_add(&sum->account, &site->account);
        } else {
            g_ptr_array_add(sums, sum = copy_of(site, sizeof *site));
            g_hash_table_add(known, sum);
        }
    }
    struct json_evidence evidence = json_evidence_of(selection, selection->space, false);
    json_t *list = json_array();
    for (uint32_t i = 0; i < sums->len; i++) {
        const struct site *sum = sums->pdata[i];
        json_array_append_new(list,
                              json_pack("{so so sb so}", "process", json_count(sum->process.index),
                                        "name", json_text(sum->thread), "main", sum->main_thread,
                                        "account", json_account(evidence, &sum->account)));
    }
    return list;
}

static gint by_peak(gconstpointer left, gconstpointer right, gpointer accounts)
{
    uint64_t a = ((const struct account *)accounts)[*(const uint32_t *)left].peak;
    uint64_t b = ((const struct account *)accounts)[*(const uint32_t *)right].peak;
    return (a < b) - (a > b);
}

GArray *html_pids(const struct selection *selection, const struct totals *totals)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (struct process_id id = {1}; id.index < selection->profile->processes->len; id.index++)
        if (totals_counts_process(selection, id))
            g_array_append_val(ids, id.index);
    g_array_sort_with_data(ids, by_peak, totals->by_process);
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < ids->len; i++) {
        uint32_t pid =
            profile_process(selection->profile, g_array_index(ids, struct process_id, i))->pid;
        if (g_hash_table_add(seen, GUINT_TO_POINTER(pid)))
            g_array_append_val(pids, pid);
    }
    return pids;
}

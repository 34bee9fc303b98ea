#include "supervisor/run/planner.h"

#include "base/clock.h"
#include "base/task.h"
#include "scan/hold/shared_words.h"

#include <unistd.h>

#define WORD(name) offsetof(struct ledger_header, plans.name)

/* A file system that hangs must not hang the program. */
enum { MOST_HEARTBEATS = 300 };

struct planner {
    int fd;
    struct plan_options options;
    GHashTable *plans; /* By the module's identity. */
    struct task task;
    atomic_bool stopping;
};

/* The maker may outlive the wait for it, so each holds a reference. */
struct job {
    struct plan_request request;
    struct plan_options options;
    GAsyncQueue *answers;
};

static void job_deinit(gpointer job)
{
    g_async_queue_unref(((struct job *)job)->answers);
}

static char *build_id_of(const struct plan_request *request)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < MIN(request->build_id_size, sizeof request->build_id); i++)
        g_string_append_printf(text, "%02x", request->build_id[i]);
    return g_string_free(text, !text->len);
}

static void *make(void *data)
{
    struct job *job = data;
    const struct plan_request *request = &job->request;
    g_autofree char *build_id = build_id_of(request);
    struct module module = {request->path, build_id,       request->modified_ns,
                            request->bias, request->start, .end = request->end};
    job->options.symbols.live_pid = request->pid;
    GBytes *plan = plan_make(&module, &job->options);
    g_async_queue_push(job->answers, plan ? plan : g_bytes_new(NULL, 0));
    g_atomic_rc_box_release_full(job, job_deinit);
    return NULL;
}

/* Returns NULL if it takes too long. */
static GBytes *make_with_heartbeat(const struct planner *planner,
                                   const struct plan_request *request)
{
    struct job *job = g_atomic_rc_box_new(struct job);
    *job = (struct job){*request, planner->options,
                        g_async_queue_new_full((GDestroyNotify)g_bytes_unref)};
    if (!task_start(NULL, TASK_USUAL, make, g_atomic_rc_box_acquire(job)))
        make(job);
    GBytes *plan = NULL;
    for (int i = 0; i < MOST_HEARTBEATS && !planner->stopping &&
                    !(plan = g_async_queue_timeout_pop(job->answers, HOLD_HEARTBEAT_MS * 1000UL));
         i++)
        shared_advance(planner->fd, WORD(heartbeat));
    g_atomic_rc_box_release_full(job, job_deinit);
    return plan;
}

static GBytes *plan_for(const struct planner *planner, const struct plan_request *request)
{
    g_autofree char *build_id = build_id_of(request);
    g_autofree char *key = g_strdup_printf("%s %" G_GUINT64_FORMAT " %s", build_id ? build_id : "",
                                           request->modified_ns, request->path);
    GBytes *plan = g_hash_table_lookup(planner->plans, key);
    if (!plan && (plan = make_with_heartbeat(planner, request)) && g_bytes_get_size(plan))
        g_hash_table_insert(planner->plans, g_steal_pointer(&key), plan);
    else if (plan && !g_bytes_get_size(plan))
        return plan;
    return plan ? g_bytes_ref(plan) : NULL;
}

/* When its slots are all taken, a mark displaces the last, whose module is then asked about again.
 */
static void mark_planless(const struct planner *planner, uint32_t mark)
{
    uint64_t offset = 0;
    for (uint32_t i = 0; i < PLAN_MARK_PROBES && (!i || shared_word(planner->fd, offset)); i++)
        offset = offsetof(struct ledger_header, planless) + plan_mark_slot(mark, i) * sizeof mark;
    shared_store(planner->fd, offset, mark);
}

static bool is_chunk(uint64_t offset)
{
    return offset >= LEDGER_FIRST_CHUNK && offset < LEDGER_DEFAULT_CAPACITY;
}

static void answer(const struct planner *planner, uint64_t offset)
{
    struct plan_request request;
    if (!is_chunk(offset) ||
        pread(planner->fd, &request, sizeof request, (off_t)offset) != sizeof request)
        return;
    request.path[sizeof request.path - 1] = '\0';
    g_autoptr(GBytes) plan = plan_for(planner, &request);
    gsize size = UINT32_MAX;
    const void *bytes = plan ? g_bytes_get_data(plan, &size) : NULL;
    if (!size)
        mark_planless(planner, request.mark);
    else if (bytes && size <= request.room_size && is_chunk(request.room))
        shared_write(planner->fd, request.room, bytes, size);
    shared_store(planner->fd, offset + offsetof(struct plan_request, plan_size), (uint32_t)size);
    shared_set(planner->fd, offset + offsetof(struct plan_request, is_answered), true);
}

static void *serve(void *data)
{
    const struct planner *planner = data;
    for (;;) {
        uint32_t wakeups = shared_word(planner->fd, WORD(wakeups));
        if (planner->stopping)
            return NULL;
        uint64_t request = shared_long_word(planner->fd, WORD(request));
        if (!request) {
            shared_wait(planner->fd, WORD(wakeups), wakeups, SECOND_NS);
            continue;
        }
        answer(planner, request);
        shared_store(planner->fd, WORD(is_served), true);
        shared_write(planner->fd, WORD(request), &(uint64_t){0}, sizeof request);
        shared_wake(planner->fd, WORD(request));
        shared_advance(planner->fd, WORD(heartbeat));
    }
}

struct planner *planner_create(int ledger_fd, const struct plan_options *options)
{
    struct planner *planner = g_new(struct planner, 1);
    *planner = (struct planner){ledger_fd, *options,
                                .plans = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                               (GDestroyNotify)g_bytes_unref)};
    if (shared_long_word(ledger_fd, offsetof(struct ledger_header, magic)) == LEDGER_MAGIC &&
        shared_store(ledger_fd, WORD(is_served), true) &&
        task_start(&planner->task, TASK_USUAL, serve, planner))
        return planner;
    planner_destroy(planner, false);
    return NULL;
}

void planner_withdraw(int ledger_fd)
{
    if (shared_word(ledger_fd, WORD(is_served)))
        shared_store(ledger_fd, WORD(is_served), false);
}

void planner_destroy(struct planner *planner, bool is_handed_on)
{
    if (!planner)
        return;
    planner->stopping = true;
    if (planner->task.running)
        shared_advance(planner->fd, WORD(wakeups));
    task_finish(&planner->task);
    if (!is_handed_on)
        planner_withdraw(planner->fd);
    g_hash_table_unref(planner->plans);
    g_free(planner);
}

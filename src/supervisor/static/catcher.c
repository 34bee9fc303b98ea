#include "supervisor/static/catcher.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/task.h"
#include "base/text.h"
#include "process/inject/exec_catch.h"
#include "process/procfs/pid_finder.h"
#include "process/procfs/proc_file.h"
#include "process/procfs/proc_stat.h"
#include "process/procfs/smaps.h"
#include "scan/hold/shared_words.h"
#include "supervisor/static/boot.h"
#include "supervisor/static/unseen_image.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CATCHER_WORD(member) offsetof(struct ledger_header, catcher.member)
#define SLOT_WORD(slot, member)                                                                    \
    (offsetof(struct ledger_header, launches) + (slot) * sizeof(struct ledger_launch) +            \
     offsetof(struct ledger_launch, member))

/* A stop wakes nobody here, so the rest between looks grows with the wait. */
#define SHORTEST_REST_NS (MILLISECOND_NS / 20)
#define LONGEST_REST_NS (10 * MILLISECOND_NS)
#define IDLE_REST_NS (10 * SECOND_NS)
#define LONGEST_FAREWELL_NS SECOND_NS

enum { WAIT_PER_REST = 8, SLOTS = LEDGER_RECORDER_LAUNCH_SLOTS };

struct catcher {
    int fd;
    uint64_t ledger_inode;
    struct booter booter;
    struct exec_catch catches[SLOTS]; /* Unused ones have no pid. */
    uint64_t latest_ns;               /* When one last began. */
    struct ledger_launch launches[SLOTS];
    /* The first process, until it has been dealt with. Its pid is stored last. */
    char *first_path;
    char **first_command;
    _Atomic pid_t first_pid;
    void *header;
    struct robust_list_head robust_list;
    struct task task;
    atomic_bool stopping, is_handed_on;
};

static bool is_known_obstacle(const struct catcher *catcher, size_t slot, uint32_t obstacle)
{
    for (const struct ledger_launch *other = catcher->launches; other < catcher->launches + SLOTS;
         other++)
        if (obstacle && other->claim && other->answer == obstacle &&
            strncmp(other->name, catcher->launches[slot].name, sizeof other->name) == 0)
            return true;
    return false;
}

static void set_claim(const struct catcher *catcher, size_t slot, uint64_t claim)
{
    shared_write(catcher->fd, SLOT_WORD(slot, claim), &claim, sizeof claim);
}

/* The process must not have gone on yet, as its recorder would free the slot. */
static void conclude(struct catcher *catcher, size_t slot, pid_t pid, uint32_t obstacle)
{
    bool is_first = pid && pid == catcher->first_pid;
    bool has_image =
        is_first && obstacle &&
        unseen_image_add(catcher->fd, pid, catcher->first_path, catcher->first_command, obstacle);
    /* A script may start the same program any number of times, and one note is enough. */
    bool is_spare = has_image || is_known_obstacle(catcher, slot, obstacle);
    shared_write(catcher->fd, SLOT_WORD(slot, wants_catch), "", 1);
    shared_set(catcher->fd, SLOT_WORD(slot, answer), is_spare ? 0 : obstacle);
    if (is_spare)
        set_claim(catcher, slot, 0);
    if (is_first)
        catcher->first_pid = 0;
    catcher->catches[slot] = (struct exec_catch){0};
}

/* Any recorded process can write the ledger, and must not have a stranger seized. */
static bool belongs_to_recording(const struct catcher *catcher, uint32_t pid)
{
    CLEANUP(smaps_deinit) struct smaps map = {0};
    return proc_descends_from(pid, (uint32_t)getpid()) ||
           (smaps_init(&map, pid) && smaps_has(&map, catcher->ledger_inode, LEDGER_FILE_NAME));
}

static uint32_t find_thread(uint32_t pid, uint32_t inner_pid, uint32_t inner_tid)
{
    if (inner_tid == inner_pid)
        return pid;
    g_autoptr(GArray) threads = proc_threads(pid);
    for (guint i = 0; i < threads->len; i++) {
        uint32_t tid = g_array_index(threads, uint32_t, i);
        if ((pid == inner_pid ? tid : pid_inside(tid)) == inner_tid)
            return tid;
    }
    return 0;
}

static void seize(struct catcher *catcher, size_t slot)
{
    const struct ledger_launch *launch = &catcher->launches[slot];
    uint64_t claim = launch->claim & ~(LEDGER_LAUNCH_BY_PARENT | LEDGER_LAUNCH_STATIC);
    uint32_t pid = pid_find(launch->pid_namespace, (uint32_t)claim);
    uint32_t tid = pid ? find_thread(pid, (uint32_t)claim, claim >> 32) : 0;
    struct exec_catch catch;
    if (!tid || !belongs_to_recording(catcher, pid) ||
        !exec_catch_begin(&catch, (pid_t)pid, (pid_t)tid,
                          launch->claim & LEDGER_LAUNCH_BY_PARENT)) {
        conclude(catcher, slot, (pid_t)pid, LEDGER_OBSTACLE_NO_PTRACE);
        return;
    }
    catcher->catches[slot] = catch;
    catcher->latest_ns = clock_ns(CLOCK_MONOTONIC);
    shared_set(catcher->fd, SLOT_WORD(slot, answer), LEDGER_LAUNCH_SEIZED);
}

static void follow(struct catcher *catcher, size_t slot)
{
    struct exec_catch *catch = &catcher->catches[slot];
    if (!catcher->launches[slot].wants_catch)
        exec_catch_give_up(catch);
    enum exec_catch_state state = exec_catch_poll(catch);
    if (state == EXEC_CATCH_WAITING)
        return;
    struct exec_catch caught = *catch;
    if (state == EXEC_CATCH_AT_EXEC)
        set_claim(catcher, slot, pid_inside((uint32_t)caught.pid));
    conclude(catcher, slot, caught.pid,
             state == EXEC_CATCH_AT_EXEC ? booter_divert(&catcher->booter, caught.pid) : 0);
    if (state == EXEC_CATCH_AT_EXEC)
        exec_catch_release(&caught);
    /* Its stop may have hidden a child's end from the thread that waits. */
    kill(getpid(), SIGCHLD);
}

/* Returns whether any process is being followed. */
static bool serve_slots(struct catcher *catcher)
{
    if (pread(catcher->fd, catcher->launches, sizeof catcher->launches, SLOT_WORD(0, claim)) !=
        sizeof catcher->launches)
        memset(catcher->launches, 0, sizeof catcher->launches);
    bool is_busy = false;
    for (size_t slot = 0; slot < SLOTS; slot++) {
        const struct ledger_launch *launch = &catcher->launches[slot];
        if (catcher->catches[slot].pid)
            follow(catcher, slot);
        else if (launch->claim && launch->wants_catch && !launch->answer && !catcher->stopping)
            seize(catcher, slot);
        is_busy |= catcher->catches[slot].pid != 0;
    }
    return is_busy;
}

/* The kernel then marks the word however this thread ends, so that no launch waits in vain. */
static void announce(struct catcher *catcher)
{
    struct robust_list_head *list = &catcher->robust_list;
    *list = (struct robust_list_head){
        {&list->list}, 0, (void *)((char *)catcher->header + CATCHER_WORD(owner))};
    syscall(SYS_set_robust_list, list, sizeof *list);
    shared_set(catcher->fd, CATCHER_WORD(owner), (uint32_t)gettid());
}

static void *serve(void *data)
{
    struct catcher *catcher = data;
    announce(catcher);
    for (;;) {
        uint32_t wakeups = shared_word(catcher->fd, CATCHER_WORD(wakeups));
        bool is_busy = serve_slots(catcher);
        uint64_t waited_ns = clock_ns(CLOCK_MONOTONIC) - catcher->latest_ns;
        if (catcher->stopping && (!is_busy || waited_ns > LONGEST_FAREWELL_NS))
            break;
        uint64_t rest_ns = CLAMP(waited_ns / WAIT_PER_REST, SHORTEST_REST_NS, LONGEST_REST_NS);
        shared_wait(catcher->fd, CATCHER_WORD(wakeups), wakeups, is_busy ? rest_ns : IDLE_REST_NS);
    }
    if (catcher->is_handed_on)
        catcher->robust_list.list_op_pending = NULL;
    return NULL;
}

struct catcher *catcher_create(const struct workspace *workspace, const char *library,
                               const struct plan_options *options)
{
    int fd = workspace->ledger_fd;
    if (shared_long_word(fd, offsetof(struct ledger_header, magic)) != LEDGER_MAGIC)
        return NULL;
    struct catcher *catcher = g_new(struct catcher, 1);
    *catcher = (struct catcher){fd, workspace->ledger_inode, .booter = {library, *options, NULL}};
    catcher->header = mmap(NULL, CATCHER_WORD(wakeups), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    /* A launch may ask before the thread has begun. */
    if (catcher->header != MAP_FAILED &&
        shared_store(fd, CATCHER_WORD(owner), (uint32_t)getpid()) &&
        task_start(&catcher->task, TASK_USUAL, serve, catcher))
        return catcher;
    shared_store(fd, CATCHER_WORD(owner), 0);
    catcher_destroy(catcher, false);
    return NULL;
}

void catcher_destroy(struct catcher *catcher, bool is_handed_on)
{
    if (!catcher)
        return;
    catcher->is_handed_on = is_handed_on;
    catcher->stopping = true;
    if (shared_word(catcher->fd, CATCHER_WORD(owner)))
        shared_advance(catcher->fd, CATCHER_WORD(wakeups));
    task_finish(&catcher->task);
    if (catcher->header != MAP_FAILED)
        munmap(catcher->header, CATCHER_WORD(wakeups));
    booter_deinit(&catcher->booter);
    g_free(catcher->first_path);
    g_free(catcher);
}

void catcher_expect_first(struct catcher *catcher, pid_t pid, const char *path, char **command)
{
    if (!catcher)
        return;
    catcher->first_path = g_strdup(path);
    catcher->first_command = command;
    catcher->first_pid = pid;
    struct ledger_launch launch = {(uint64_t)pid << 32 | (uint32_t)pid,
                                   .start_ns = clock_ns(CLOCK_MONOTONIC)};
    g_strlcpy(launch.name, text_basename(path), sizeof launch.name);
    if (!shared_write(catcher->fd, SLOT_WORD(0, claim), &launch, sizeof launch) ||
        !shared_write(catcher->fd, SLOT_WORD(0, wants_catch), "\1", 1))
        return;
    shared_advance(catcher->fd, CATCHER_WORD(wakeups));
    while (catcher->first_pid && !shared_word(catcher->fd, SLOT_WORD(0, answer)))
        shared_wait(catcher->fd, SLOT_WORD(0, answer), 0, LONGEST_REST_NS);
}

#include "recorder/lifecycle/process.h"

#include "ledger/secrets.h"
#include "recorder/accounting/shadow.h"
#include "recorder/libc/libc.h"
#include "recorder/python/interpreter.h"
#include "recorder/scan/scanner.h"
#include "recorder/support/memory.h"
#include "recorder/support/os.h"
#include "recorder/support/spare_stack.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

struct fork_page *fork_page;

/* A forked child inherits these. */
static struct ledger_header *_Atomic ledger;
static _Atomic uint64_t last_generation;
static uint32_t highest_site, inherited_flags, inherited_losses;
static struct held_process inherited_held;
static const struct process *latest_process;
static struct retired retired_processes;

static void advance_generation(void)
{
    /* Never a value that a thread may remember from before a fork. */
    atomic_store(&fork_page->generation, atomic_fetch_add(&last_generation, 1) + 1);
}

static struct ledger_bytes add_string(struct image *image, const char *string)
{
    return image_add_bytes(image, string, strlen(string));
}

static void add_to_text(void *text, const char *bytes, size_t count)
{
    text_add_bytes(text, bytes, count);
}

static struct ledger_bytes add_arguments(struct process *process, char **arguments)
{
    struct text text = text_in(process->frames.path, sizeof process->frames.path);
    struct secrets secrets = {.write = add_to_text, .sink = &text};
    /* By the time of an attach, the program may have pointed them at memory that has gone. */
    bool may_dangle = inherited_flags & LEDGER_IMAGE_ATTACHED;
    for (; *arguments && !text.cut && (!may_dangle || os_readable((uintptr_t)*arguments));
         arguments++) {
        secrets_mask_argument(&secrets, *arguments);
        text_add_bytes(&text, "", 1);
    }
    return image_add_bytes(&process->image, text.bytes, text.length + text.cut);
}

static void describe_image(struct process *process, const struct program *program)
{
    struct ledger_image *shared = process->image.shared;
    shared->pid = process->pid = os_call(getpid);
    shared->parent_pid = os_call(getppid);
    /* A parent in another namespace has no pid here. Not asking spares a sandboxed child a call. */
    bool is_beside_parent = !program && latest_process && latest_process->pid == shared->parent_pid;
    shared->pid_namespace =
        is_beside_parent ? latest_process->image.shared->pid_namespace : os_pid_namespace();
    shared->start_ns = os_now_ns(CLOCK_MONOTONIC);
    shared->losses = inherited_losses;
    shared->site_base = highest_site;
    shared->flags |= inherited_flags | (program ? 0 : LEDGER_IMAGE_FORKED);
    shared->addresses =
        (struct ledger_addresses){.shadow = (uintptr_t)shadow.branches,
                                  .mappings = (uintptr_t)&process->mappings.nodes,
                                  .mapping_count = (uintptr_t)&process->mappings.used};
    memory_describe(&shared->addresses);
    shared->addresses.musl_thread = libc_is_musl() ? inherited_held.main_descriptor : 0;
    shared->python = interpreter.description;
    if (!program) {
        shared->forked_from = latest_process ? latest_process->image.offset : 0;
        shared->paused = latest_process && image_is_paused(latest_process->image.shared);
    } else {
        shared->paused = (ledger->options & LEDGER_OPTION_PAUSED) != 0;
        shared->executable = add_string(&process->image, program->executable);
        shared->allocator = add_string(&process->image, program->allocator);
        shared->arguments = add_arguments(process, program->arguments);
    }
}

static void describe_for_scanner(struct process *process, const struct process *parent)
{
    struct held_process *held = &process->held;
    *held = inherited_held;
    held->start_ns = process->image.shared->start_ns;
    held->parent = parent ? (uintptr_t)&parent->held : 0;
    held->region_size_at = process->image.shared->addresses.region_size;
    held->region = process->image.shared->addresses.region;
    held->site_base = process->site_base;
    held->mappings_at = (uintptr_t)&process->mappings.nodes;
    held->last_mapping_at = (uintptr_t)&process->mappings.used;
    process->image.shared->hold.process = (uintptr_t)held;
}

/* `program` is NULL for a forked child. */
static struct process *start_image(const struct program *program)
{
    if (ledger->options & LEDGER_OPTION_NO_CHILDREN && ledger->first_pid != os_call(getpid))
        return NULL;
    struct process *process = memory_create(sizeof *process);
    if (!process || !image_init(&process->image, ledger)) {
        atomic_fetch_or(&ledger->losses, process ? process->image.failure : LEDGER_LOSS_NO_MEMORY);
        memory_destroy(process, sizeof *process);
        return NULL;
    }
    process = retired_replace(&retired_processes, process, sizeof *process);
    describe_image(process, program);
    process->peak.highest = &process->image.shared->peak[LEDGER_HEAP];
    process->site_base = highest_site;
    process->unattributed_site = process_intern_site(process, (struct ledger_site){0}, 0);
    describe_for_scanner(process, program ? NULL : latest_process);
    image_publish(&process->image);
    scanner_announce(ledger, &process->image);
    latest_process = process;
    return process;
}

static void start_locked(const struct program *program)
{
    fork_page->process = start_image(program);
    fork_page->declined = !fork_page->process;
    advance_generation();
}

static void start_forked_child(void *unused)
{
    (void)unused;
    if (!lock_acquire(&fork_page->lock)) {
        struct ledger_header *header = ledger;
        if (header)
            atomic_fetch_or(&header->losses, LEDGER_LOSS_INTERRUPTED);
        return;
    }
    if (ledger && !fork_page->process && !fork_page->declined)
        start_locked(NULL);
    lock_release(&fork_page->lock);
}

static void wipe_fork_page(void)
{
    /* Reading first leaves a page that the kernel has wiped untouched. */
    if (fork_page->generation)
        memset(fork_page, 0, sizeof *fork_page);
}

/* A daemon may fork its workers before it allocates, and they must still appear under it. */
static void become_a_parent(void)
{
    process_current_or_start();
}

static bool create_fork_page(void)
{
    struct fork_page *page = memory_create(sizeof *page);
    if (!page)
        return false;
    os_call(madvise, page, sizeof *page, MADV_WIPEONFORK);
    fork_page = page;
    /* Emulators accept the advice and ignore it. */
    libc_in_use()->at_fork(become_a_parent, NULL, wipe_fork_page);
    return true;
}

void process_set_up(struct ledger_header *header, const struct program *program)
{
    uint32_t nobody = 0;
    atomic_compare_exchange_strong(&header->first_pid, &nobody, os_call(getpid));
    if (!fork_page && !create_fork_page()) {
        atomic_fetch_or(&header->losses, LEDGER_LOSS_NO_MEMORY);
        return;
    }
    if (!lock_acquire(&fork_page->lock))
        return;
    ledger = header;
    inherited_flags = program->flags;
    inherited_losses = program->losses;
    inherited_held = program->held;
    start_locked(program);
    lock_release(&fork_page->lock);
}

struct process *process_stop(void)
{
    if (!fork_page || !lock_acquire(&fork_page->lock))
        return NULL;
    struct process *process = fork_page->process;
    ledger = NULL;
    fork_page->process = NULL;
    advance_generation();
    lock_release(&fork_page->lock);
    return process;
}

void process_deinit(struct process *process)
{
    ranges_deinit(&process->mappings);
    ranges_deinit(&process->pools.blocks);
    map_deinit(&process->pools.roots);
    map_deinit(&process->pools.owners);
    map_deinit(&process->pools.name_ids);
    map_deinit(&process->common_accounts);
    followed_deinit(&process->followed);
    sites_deinit(&process->sites);
    frames_deinit(&process->frames);
    python_codes_deinit(&process->python_codes);
    image_deinit(&process->image);
}

void process_retire(struct process *process)
{
    /* A stalled thread may still follow its pointer to the image, so it is not blanked. */
    retired_add(&retired_processes, process);
}

struct process *process_current(void)
{
    return fork_page ? fork_page->process : NULL;
}

bool process_is_recorded(void)
{
    return ledger && !fork_page->declined;
}

struct process *process_current_or_start(void)
{
    if (!process_is_recorded())
        return NULL;
    if (!fork_page->process)
        spare_stack_call(start_forked_child, NULL);
    return fork_page->process;
}

struct process *process_lock_current(void)
{
    struct process *process = process_current_or_start();
    return process && process_lock(process) ? process : NULL;
}

bool process_lock(struct process *process)
{
    if (!lock_acquire(&fork_page->lock)) {
        image_note_loss(&process->image, LEDGER_LOSS_INTERRUPTED);
        return false;
    }
    if (process == fork_page->process)
        return true;
    process_unlock();
    return false;
}

void process_unlock(void)
{
    lock_release(&fork_page->lock);
}

struct known_module process_module_at(struct process *process, uintptr_t address)
{
    uint32_t unloads = process->unloads;
    if (process->frames_unloads != unloads) {
        process->frames_unloads = unloads;
        frames_forget_addresses(&process->frames);
    }
    return frames_module_at(&process->frames, &process->image, address);
}

static bool has_room_for_site(struct process *process)
{
    if (highest_site == SHADOW_MAX_SITE)
        image_note_loss(&process->image, LEDGER_LOSS_CAPACITY);
    return highest_site != SHADOW_MAX_SITE;
}

static uint32_t number_for_shadow(const struct process *process, uint32_t id)
{
    if (!id)
        return 0;
    if (process->site_base + id > highest_site)
        highest_site = process->site_base + id;
    return process->site_base + id;
}

uint32_t process_intern_site(struct process *process, struct ledger_site site, uint32_t place)
{
    if (!has_room_for_site(process))
        return 0;
    return number_for_shadow(process, sites_intern(&process->sites, &process->image, site, place));
}

uint32_t process_intern_python_site(struct process *process, struct site_node stack,
                                    uint32_t native)
{
    if (!has_room_for_site(process))
        return 0;
    return number_for_shadow(process, sites_intern_python(&process->sites, &process->image, stack,
                                                          native - process->site_base));
}

void process_note_unload(void)
{
    shadow.has_seen_unload = true;
    struct process *process = process_current();
    if (process) {
        process->unloads++;
        advance_generation();
    }
}

void process_note_rename(void)
{
    struct process *process = process_current();
    if (process) {
        process->renames++;
        advance_generation();
    }
}

void process_expect_child(void)
{
    struct process *process = process_current();
    if (process)
        atomic_fetch_or(&process->image.shared->flags, LEDGER_IMAGE_PARENT);
}

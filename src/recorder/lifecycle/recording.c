#include "recorder/lifecycle/recording.h"

#include "recorder/accounting/sampling.h"
#include "recorder/accounting/shadow.h"
#include "recorder/events/ledger_sink.h"
#include "recorder/hooks/built_in.h"
#include "recorder/hooks/exec.h"
#include "recorder/hooks/extensions.h"
#include "recorder/hooks/lsan.h"
#include "recorder/hooks/next.h"
#include "recorder/hooks/notices.h"
#include "recorder/hooks/operators.h"
#include "recorder/hooks/python.h"
#include "recorder/hooks/redirected.h"
#include "recorder/libc/libc.h"
#include "recorder/lifecycle/launches.h"
#include "recorder/lifecycle/stopped.h"
#include "recorder/lifecycle/thread.h"
#include "recorder/loader/dynamic.h"
#include "recorder/scan/clearing.h"
#include "recorder/scan/exit_scan.h"
#include "recorder/scan/fatal_signals.h"
#include "recorder/scan/hold.h"
#include "recorder/scan/signal_stack.h"
#include "recorder/static/hooks.h"
#include "recorder/static/host.h"
#include "recorder/support/clock.h"
#include "recorder/support/os.h"

#include <sys/auxv.h>

static struct redirections redirections;
static _Atomic unsigned hook_users;
static bool hooks_are_listed, hooked_fully;

static int apply_redirections(struct dl_phdr_info *module, size_t size, void *applied)
{
    (void)module;
    (void)size;
    *(bool *)applied = redirections_apply(&redirections);
    return 1;
}

static bool redirect(bool in_mid_run)
{
    if (host_is_static())
        return static_hooks_apply(&redirections);
    bool applied = false;
    /* The loader unloads nothing while it runs a callback. */
    if (in_mid_run)
        dl_iterate_phdr(apply_redirections, &applied);
    else
        applied = redirections_apply(&redirections);
    return applied;
}

/* Only a recording that has the whole run claims to miss nothing. */
static bool install_hooks(bool in_mid_run, struct ledger_header *whole_run)
{
    if (hook_users++)
        return hooked_fully;
    loaded_init();
    if (whole_run)
        built_in_start(whole_run);
    if (!hooks_are_listed) {
        hooks_are_listed = true;
        next_redirect(&redirections);
        notices_redirect(&redirections);
        exec_redirect(&redirections);
        operators_redirect(&redirections);
        extensions_redirect(&redirections);
    }
    if (whole_run) {
        bypasses_redirect(&redirections);
        children_redirect(&redirections);
        mapping_redirect(&redirections);
    }
    return hooked_fully = redirect(in_mid_run);
}

bool recording_hook(bool in_mid_run)
{
    return install_hooks(in_mid_run, NULL);
}

void recording_unhook(void)
{
    if (--hook_users)
        return;
    redirections_reverse(&redirections);
    redirect(true);
    redirections_reverse(&redirections);
}

static uint64_t address_in(const struct link_map *module)
{
    return module ? (uintptr_t)module->l_ld : 0;
}

static struct hold_range data_of(const struct link_map *link)
{
    if (host_is_static())
        return host_libc_data();
    struct loaded_module module;
    if (!link || !loaded_describe(link, &module))
        return (struct hold_range){0};
    return (struct hold_range){(uintptr_t)link->l_ld, module.range.end};
}

static int note_allocator_storage(struct dl_phdr_info *module, size_t size, void *description)
{
    (void)size;
    struct held_process *held = description;
    uint64_t offset = (uintptr_t)module->dlpi_tls_data - pthread_self();
    for (size_t i = 0; i < HOLD_KNOWN_ALLOCATORS && module->dlpi_tls_data; i++) {
        if (!extensions_libraries[i] || extensions_libraries[i]->l_name != module->dlpi_name)
            continue;
        for (size_t k = 0; k < module->dlpi_phnum; k++)
            if (module->dlpi_phdr[k].p_type == PT_TLS)
                held->allocator_storage[i] =
                    (struct hold_range){offset, offset + module->dlpi_phdr[k].p_memsz};
    }
    return 0;
}

static struct held_process describe_for_scanner(void)
{
    struct held_process held = {
        .shadow_root = (uintptr_t)shadow.branches,
        .recorder = (uintptr_t)&redirections,
        .libc = address_in(next.libc),
        .loader = libc_is_musl() ? 0 : libc_loader_base(),
        .musl_data = libc_is_musl() ? data_of(next.libc) : (struct hold_range){0},
        .allocator = address_in(next.allocator),
        .main_descriptor = os_call(gettid) == os_call(getpid) ? pthread_self() : 0,
        .main_stack = (uintptr_t)libc_initial_stack(),
        .signal_stacks_at = (uintptr_t)&signal_stacks,
        .libc_code = {(uintptr_t)host.libc.ranges,
                      (uintptr_t)(host.libc.ranges + host.libc.range_count)},
        .annotations = (uintptr_t)&lsan_annotations,
        .rounds_to_pages_at = (uintptr_t)&clearing_saw_page_rounding,
        .threads = hold_measure_threads(next.libc),
    };
    bool has_known_allocator = false;
    for (size_t i = 0; i < HOLD_KNOWN_ALLOCATORS; i++) {
        held.known_allocators[i] = address_in(extensions_libraries[i]);
        has_known_allocator |= extensions_libraries[i] != NULL;
    }
    if (has_known_allocator)
        dl_iterate_phdr(note_allocator_storage, &held);
    return held;
}

static struct program describe_program(char **arguments, bool in_mid_run, bool hooked)
{
    if (host_is_static())
        next.own_malloc =
            host.libc.has_malloc && !built_in_has_libcs_malloc() ? libc_first_module() : NULL;
    const struct link_map *allocator = next.own_malloc ? next.own_malloc : next.allocator;
    const char *patched = next.own_malloc ? built_in_malloc_of(next.own_malloc) : NULL;
    struct program program = {
        .executable = loaded_executable_path(),
        .allocator = patched          ? patched
                     : allocator      ? allocator->l_name
                     : libc_is_musl() ? "musl"
                                      : "",
        .arguments = arguments,
        .flags = (next.own_malloc && !patched ? LEDGER_IMAGE_OWN_MALLOC : 0) |
                 (dynamic_needs_library(libc_first_module()) || host_is_static()
                      ? 0
                      : LEDGER_IMAGE_NO_LIBC) |
                 (in_mid_run ? LEDGER_IMAGE_ATTACHED : 0),
        .losses = hooked ? 0 : LEDGER_LOSS_NO_REDIRECTION,
        .held = describe_for_scanner(),
    };
    if (libc_is_musl() && !program.held.threads.descriptor_size)
        program.losses |= LEDGER_LOSS_OLD_MUSL;
    return program;
}

bool recording_start(const char *output, char **arguments, bool in_mid_run)
{
    struct ledger_header *header = output ? ledger_file_open(output) : ledger_file_open_private();
    if (!header)
        return false;
    tls.muted = true;
    thread_set_up();
    clock_use(dynamic_address(dynamic_find(ARCH_VDSO_CLOCK, libc_first_module())));
    uint64_t interval = header->sample_interval;
    sampling_interval =
        interval < LEDGER_MAX_SAMPLE_INTERVAL ? interval : LEDGER_MAX_SAMPLE_INTERVAL;
    modes_set(MODE_SAMPLED, interval);
    modes_set(MODE_SHORTCUT, interval && next_allocator_is_flat());
    shadow_reset(interval, interval || in_mid_run);
    if (header->options & LEDGER_OPTION_LEAKS && !in_mid_run)
        exit_redirect(&redirections);
    /* Hooks come first, or a block could be booked and its free missed. */
    bool hooked = install_hooks(in_mid_run, output && !in_mid_run ? header : NULL);
    struct program program = describe_program(arguments, in_mid_run, hooked);
    hold_claim_signal();
    process_set_up(header, &program);
    built_in_describe();
    if (header->options & LEDGER_OPTION_EVENTS && !in_mid_run)
        ledger_sink_connect(header);
    if (header->options & LEDGER_OPTION_LEAKS) {
        exit_scan_set_up();
        fatal_signals_catch();
        clearing_start();
    }
    if (output && !(header->options & LEDGER_OPTION_NO_PYTHON))
        python_hook();
    const char *name = (const char *)getauxval(AT_EXECFN);
    launches_arrive(header, name ? name : "");
    active_ledger = output ? header : NULL;
    tls.muted = false;
    return true;
}

void recording_stop(void)
{
    struct ledger_header *header = atomic_exchange(&active_ledger, NULL);
    struct process *process = process_stop();
    python_unhook();
    recording_unhook();
    if (process)
        stopped_add(process);
    ledger_file_close(header);
    shadow_reset(false, false);
}

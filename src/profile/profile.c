#include "profile/profile.h"

#include <signal.h>

#define CREATE(name, table, ...)                                                                   \
    profile->table = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct name)), 1);
#define RELEASE(name, table, ...) g_array_unref(profile->table);

void profile_init(struct profile *profile)
{
    *profile = (struct profile){.strings = g_string_chunk_new(1 << 16)};
    PROFILE_TABLES(CREATE)
    CREATE(note, notes, )
}

void profile_deinit(struct profile *profile)
{
    if (profile->events)
        profile->events->destroy(profile->events);
    if (profile->log)
        g_array_unref(profile->log->callers);
    g_free(profile->log);
    if (!profile->strings)
        return;
    PROFILE_TABLES(RELEASE)
    RELEASE(note, notes, )
    g_string_chunk_free(profile->strings);
    *profile = (struct profile){0};
}

const char *profile_intern(struct profile *profile, const char *text)
{
    return text ? g_string_chunk_insert_const(profile->strings, text) : NULL;
}

struct note *profile_note(struct profile *profile, struct process_id process, bool partial,
                          const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct note note = {process, partial, profile_intern(profile, text), NOTE_GENERAL};
    g_array_append_val(profile->notes, note);
    return &g_array_index(profile->notes, struct note, profile->notes->len - 1);
}

bool profile_is_complete(const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->notes->len; i++)
        if (g_array_index(profile->notes, struct note, i).partial)
            return false;
    return true;
}

struct process_id profile_predecessor(const struct profile *profile, struct process_id id)
{
    const struct process *process = profile_process(profile, id);
    bool replaced_it = process->origin == ORIGIN_EXEC && !process->summed &&
                       profile_process(profile, process->parent)->pid == process->pid;
    return replaced_it ? process->parent : (struct process_id){0};
}

bool profile_is_cut_marker(const struct profile *profile, struct frame_id id)
{
    const struct frame *frame = profile_frame(profile, id);
    return !frame->module.index && !frame->python &&
           g_strcmp0(profile_location(profile, frame->first_location)->function, CUT_MARKER) == 0;
}

bool *profile_find_cut_stacks(const struct profile *profile)
{
    struct frame_id marker = {profile->frames->len - 1};
    while (marker.index && !profile_is_cut_marker(profile, marker))
        marker.index--;
    bool *is_cut = marker.index ? g_new0(bool, profile->stacks->len) : NULL;
    for (struct stack_id id = {1}; is_cut && id.index < profile->stacks->len; id.index++) {
        const struct stack *stack = profile_stack(profile, id);
        is_cut[id.index] = stack->frame.index == marker.index || is_cut[stack->caller.index];
    }
    return is_cut;
}

bool profile_is_running(const struct profile *profile)
{
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++)
        if (profile_process(profile, id)->ending == ENDING_RUNNING)
            return true;
    return false;
}

const struct process *profile_program(const struct profile *profile)
{
    struct process_id last = {profile->processes->len > 1};
    for (struct process_id id = {2}; id.index < profile->processes->len; id.index++)
        if (profile_predecessor(profile, id).index == last.index)
            last = id;
    return profile_process(profile, last);
}

bool profile_was_paused(const struct profile *profile)
{
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++)
        if (profile_process(profile, id)->skipped)
            return true;
    return false;
}

static const char *signal_name(uint32_t number)
{
#define NAMED(signal) [signal] = #signal
    static const char *const names[] = {
        NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),  NAMED(SIGTRAP),
        NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL), NAMED(SIGUSR1),
        NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM),
        NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGPROF), NAMED(SIGSYS)};
#undef NAMED
    return number < G_N_ELEMENTS(names) ? names[number] : NULL;
}

struct figure process_ending_text(const struct process *process)
{
    static const char *const phrases[] = {[ENDING_UNKNOWN] = "ended",
                                          [ENDING_RUNNING] = "is still running",
                                          [ENDING_EXITED] = "exited",
                                          [ENDING_KILLED] = "was killed",
                                          [ENDING_REPLACED] = "called exec"};
    struct figure ending;
    uint32_t code = process->ending_code;
    if (process->inspected && process->ending != ENDING_KILLED)
        g_strlcpy(ending.text, "was inspected", sizeof ending.text);
    else if (process->ending == ENDING_KILLED && signal_name(code))
        g_snprintf(ending.text, sizeof ending.text, "was killed by %s", signal_name(code));
    else if (process->ending == ENDING_KILLED)
        g_snprintf(ending.text, sizeof ending.text, "was killed by signal %u", code);
    else if (process->ending == ENDING_EXITED && code != 0)
        g_snprintf(ending.text, sizeof ending.text, "exited with status %u", code);
    else
        g_strlcpy(ending.text, phrases[process->ending], sizeof ending.text);
    return ending;
}

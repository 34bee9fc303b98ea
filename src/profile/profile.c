#include "profile/profile.h"

#include "profile/event.h"
#include "profile/log_facts.h"

static GArray *table_create(size_t entry_size)
{
    return g_array_set_size(g_array_new(FALSE, TRUE, entry_size), 1);
}

void profile_init(struct profile *profile)
{
    *profile = (struct profile){
        .modules = table_create(sizeof(struct module)),
        .frames = table_create(sizeof(struct frame)),
        .locations = table_create(sizeof(struct location)),
        .stacks = table_create(sizeof(struct stack)),
        .processes = table_create(sizeof(struct process)),
        .sites = table_create(sizeof(struct site)),
        .ticks = table_create(sizeof(struct tick)),
        .samples = table_create(sizeof(struct sample)),
        .activities = table_create(sizeof(struct activity)),
        .residents = table_create(sizeof(struct resident)),
        .history = table_create(sizeof(struct history_row)),
        .marks = table_create(sizeof(struct mark)),
        .notes = table_create(sizeof(struct note)),
        .scans = table_create(sizeof(struct scan)),
        .leaks = table_create(sizeof(struct leak)),
        .possible_holds = table_create(sizeof(struct possible_hold)),
        .holders = table_create(sizeof(struct holder)),
        .strings = g_string_chunk_new(1 << 16),
    };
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
    GArray *tables[] = {profile->modules,        profile->frames,    profile->locations,
                        profile->stacks,         profile->processes, profile->sites,
                        profile->ticks,          profile->samples,   profile->notes,
                        profile->activities,     profile->residents, profile->scans,
                        profile->leaks,          profile->holders,   profile->marks,
                        profile->possible_holds, profile->history};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_array_unref(tables[i]);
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
    bool replaced_it = process->origin == ORIGIN_EXEC &&
                       profile_process(profile, process->parent)->pid == process->pid;
    return replaced_it ? process->parent : (struct process_id){0};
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

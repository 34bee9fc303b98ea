/* One object, with an event on each line. The stacks that the events name follow them. */
#include "report/events/events.h"
#include "report/json/stream.h"
#include "report/json/values.h"

#include <inttypes.h>
#include <stdlib.h>

enum { JSON_VERSION = 1 };

struct writer {
    const struct profile *profile;
    FILE *out;
    bool *named;       /* By stack id. */
    GHashTable *calls; /* Encoded, by the event's pointer. */
    const char *separator;
};

static bool write_event(const struct event *event, void *context)
{
    static const char *const kinds[] = {"allocate", "free", "reallocate", "map", "unmap", "other"};
    struct writer *writer = context;
    const struct event_source *source = writer->profile->events;
    FILE *out = writer->out;
    char *call = g_hash_table_lookup(writer->calls, event->call);
    if (!call)
        g_hash_table_insert(writer->calls, (gpointer)event->call,
                            call = json_encode(json_text(event->call), 0));
    fprintf(out,
            "%s{\"kind\": \"%s\", \"call\": %s, \"block\": \"0x%" PRIx64 "\", \"size\": %" PRIu64
            ", \"process\": %u, \"pid\": %u",
            writer->separator, kinds[event->kind], call, event->block, event->size,
            event->process.index, profile_process(writer->profile, event->process)->pid);
    if (event->kind == EVENT_REALLOCATE)
        fprintf(out, ", \"old_block\": \"0x%" PRIx64 "\", \"old_size\": %" PRIu64, event->old_block,
                event->old_size);
    if (event->kind == EVENT_MAP)
        fprintf(out, ", \"protection\": %u", event->protection);
    if (source->threaded)
        fprintf(out, ", \"thread\": %u", event->thread);
    if (source->timed)
        fprintf(out, ", \"elapsed_ns\": %" PRIu64, event->elapsed_ns);
    if (event->stack.index)
        fprintf(out, ", \"stack\": %u", event->stack.index);
    fputs(event->failed    ? ", \"failed\": true}"
          : event->unknown ? ", \"unknown\": true}"
                           : "}",
          out);
    writer->named[event->stack.index] = true;
    writer->separator = ",\n    ";
    return !ferror(out);
}

static void append_frame(json_t *places, const struct profile *profile, struct frame_id id)
{
    const struct frame *frame = profile_frame(profile, id);
    for (uint32_t i = 0; i < MAX(frame->location_count, 1); i++) {
        const struct location *location =
            profile_location(profile, frame->location_count ? frame->first_location + i : 0);
        json_array_append_new(
            places, json_pack("{so so so so so}", "function", json_text(location->function), "file",
                              json_text(location->file), "line", json_count_or_null(location->line),
                              "module", json_text(profile_module(profile, frame->module)->path),
                              "address", json_sprintf("0x%" PRIx64, frame->address)));
    }
}

static void write_stacks(const struct writer *writer)
{
    const struct profile *profile = writer->profile;
    const char *separator = "\n    ";
    for (uint32_t i = 1; i < profile->stacks->len && !ferror(writer->out); i++) {
        if (!writer->named[i])
            continue;
        json_t *places = json_array();
        for (struct stack_id id = {i}; id.index; id = profile_stack(profile, id)->caller)
            append_frame(places, profile, profile_stack(profile, id)->frame);
        char *text = json_encode(places, 0);
        fprintf(writer->out, "%s\"%u\": %s", separator, i, text);
        free(text);
        separator = ",\n    ";
    }
}

bool events_write_json(const struct event_listing *listing, FILE *out, struct error *error)
{
    const struct profile *profile = listing->profile;
    g_autofree bool *named = g_new0(bool, profile->stacks->len);
    g_autoptr(GHashTable) calls = g_hash_table_new_full(NULL, NULL, NULL, free);
    struct writer writer = {profile, out, named, calls, "\n    "};
    fprintf(out, "{\n  \"version\": %d,\n  \"complete\": %s,\n  \"events\": [", JSON_VERSION,
            profile_is_complete(profile) && !profile->events->cut ? "true" : "false");
    if (!event_filter_visit(&listing->filter, profile, write_event, &writer, error))
        return false;
    fputs("\n  ],\n  \"stacks\": {", out);
    write_stacks(&writer);
    fputs("\n  }\n}\n", out);
    return true;
}

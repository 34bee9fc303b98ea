#include "base/text.h"
#include "profile/log_facts.h"
#include "report/events/events.h"

#include <inttypes.h>

struct writer {
    const struct event_listing *listing;
    FILE *out;
    GPtrArray *callers; /* "@ CALLER " by frame id, once known. */
    struct process_id process;
};

/* glibc's script splits a line at its spaces. */
static void append_word(GString *out, const char *text)
{
    g_autofree char *safe = text_safe(text);
    for (const char *at = safe; *at; at++)
        if (*at == ' ')
            g_string_append(out, "\\040");
        else
            g_string_append_c(out, *at);
}

static char *caller_text(const struct profile *profile, struct frame_id id)
{
    const struct frame *frame = profile_frame(profile, id);
    const struct module *module = profile_module(profile, frame->module);
    if (!module->path)
        return g_strdup("");
    GString *text = g_string_new("@ ");
    if (profile->log && logged_caller(profile, id)->text) {
        append_word(text, logged_caller(profile, id)->text);
    } else if (module->generated || strcmp(module->path, LOG_NO_MODULE) == 0) {
        g_string_append_printf(text, "[0x%" PRIx64 "]", frame->address + module->bias);
    } else {
        append_word(text, module->path);
        g_string_append_printf(text, ":[0x%" PRIx64 "]",
                               frame->address + module->bias - module->start);
    }
    return g_string_free(g_string_append_c(text, ' '), FALSE);
}

static void write_line(struct writer *writer, const struct event *event, char sign, uint64_t block)
{
    const struct profile *profile = writer->listing->profile;
    struct frame_id frame = profile_stack(profile, event->stack)->frame;
    gpointer *caller = &writer->callers->pdata[frame.index];
    if (!*caller)
        *caller = caller_text(profile, frame);
    fputs(*caller, writer->out);
    if (!block)
        fprintf(writer->out, "%c (nil) %#" PRIx64 "\n", sign, event->size);
    else if (sign == '-' || sign == '<')
        fprintf(writer->out, "%c %#" PRIx64 "\n", sign, block);
    else
        fprintf(writer->out, "%c %#" PRIx64 " %#" PRIx64 "\n", sign, block, event->size);
}

/* Where the filter takes one of the two blocks, the other is left out, lest it seem to leak. */
static void write_realloc(struct writer *writer, const struct event *event)
{
    const struct event_filter *filter = &writer->listing->filter;
    bool has_old = event_filter_has_size(filter, event->old_size);
    bool has_new = event_filter_has_size(filter, event->size);
    if (has_old)
        write_line(writer, event, has_new ? '<' : '-', event->old_block);
    if (has_new)
        write_line(writer, event, has_old ? '>' : '+', event->block);
}

static bool write_event(const struct event *event, void *context)
{
    struct writer *writer = context;
    if (writer->process.index && writer->process.index != event->process.index)
        fputs("= End\n= Start\n", writer->out);
    writer->process = event->process;
    if (event->kind == EVENT_ALLOCATE)
        write_line(writer, event, '+', event->block);
    else if (event->kind == EVENT_FREE && event->block)
        write_line(writer, event, '-', event->block);
    else if (event->kind == EVENT_REALLOCATE && event->failed)
        write_line(writer, event, '!', event->old_block);
    else if (event->kind == EVENT_REALLOCATE)
        write_realloc(writer, event);
    return !ferror(writer->out);
}

bool events_write_mtrace(const struct event_listing *listing, FILE *out, struct error *error)
{
    g_autoptr(GPtrArray) callers = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(callers, (gint)listing->profile->frames->len);
    struct writer writer = {listing, out, callers, {0}};
    fputs("= Start\n", out);
    if (!event_filter_visit(&listing->filter, listing->profile, write_event, &writer, error))
        return false;
    fputs("= End\n", out);
    return true;
}

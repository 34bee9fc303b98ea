#include "report/json/stream.h"

#include <glib.h>
#include <stdlib.h>

/* Escaping all but ASCII keeps terminal controls out of the text. */
char *json_encode(json_t *value, size_t flags)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | flags);
    json_decref(value);
    if (!text)
        g_error("out of memory");
    return text;
}

void json_stream_value(struct json_stream *stream, json_t *value, size_t flags)
{
    char *text = json_encode(value, flags);
    fputs(text, stream->out);
    free(text);
}

void json_stream_start_list(struct json_stream *stream, const char *name)
{
    fprintf(stream->out, ",\n  \"%s\": [", name);
    stream->list_started = false;
}

void json_stream_start_element(struct json_stream *stream)
{
    fputs(stream->list_started ? ",\n    " : "\n    ", stream->out);
    stream->list_started = true;
}

void json_stream_end_list(struct json_stream *stream)
{
    fputs(stream->list_started ? "\n  ]" : "]", stream->out);
}

void json_stream_members(struct json_stream *stream, json_t *object)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        json_t *value = json_object_iter_value(at);
        if (!json_is_array(value)) {
            fprintf(stream->out, ",\n  \"%s\": ", json_object_iter_key(at));
            json_stream_value(stream, json_incref(value), 0);
            continue;
        }
        json_stream_start_list(stream, json_object_iter_key(at));
        for (size_t i = 0; i < json_array_size(value); i++) {
            json_stream_start_element(stream);
            json_stream_value(stream, json_incref(json_array_get(value, i)), 0);
        }
        json_stream_end_list(stream);
    }
    json_decref(object);
}

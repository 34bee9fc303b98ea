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

void json_stream_member(struct json_stream *stream, const char *name, json_t *value)
{
    if (stream->object) {
        json_object_set_new(stream->object, name, value);
        return;
    }
    fprintf(stream->out, ",\n  \"%s\": ", name);
    json_stream_value(stream, value, 0);
}

void json_stream_start_list(struct json_stream *stream, const char *name)
{
    if (stream->object)
        json_object_set_new(stream->object, name, stream->list = json_array());
    else
        fprintf(stream->out, ",\n  \"%s\": [", name);
    stream->list_started = false;
}

void json_stream_start_element(struct json_stream *stream)
{
    fputs(stream->list_started ? ",\n    " : "\n    ", stream->out);
    stream->list_started = true;
}

void json_stream_element(struct json_stream *stream, json_t *value)
{
    if (stream->object) {
        json_array_append_new(stream->list, value);
        return;
    }
    json_stream_start_element(stream);
    json_stream_value(stream, value, 0);
}

void json_stream_end_list(struct json_stream *stream)
{
    if (!stream->object)
        fputs(stream->list_started ? "\n  ]" : "]", stream->out);
}

/* Writes the later members of a JSON object, and lists an element at a time, so that no report is
 * held in memory whole. Every function consumes its `value`. */
#ifndef REPORT_JSON_STREAM_H
#define REPORT_JSON_STREAM_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

struct json_stream {
    FILE *out;
    bool list_started;
    json_t *object, *list; /* Given an object, the members go there instead. */
};

/* For free(). `flags` are Jansson's. */
char *json_encode(json_t *value, size_t flags);

void json_stream_value(struct json_stream *stream, json_t *value, size_t flags);
void json_stream_member(struct json_stream *stream, const char *name, json_t *value);

void json_stream_start_list(struct json_stream *stream, const char *name);
void json_stream_element(struct json_stream *stream, json_t *value);
void json_stream_end_list(struct json_stream *stream);

/* For an element that the caller writes itself. */
void json_stream_start_element(struct json_stream *stream);

#endif

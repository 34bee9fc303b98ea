/* Writes the later members of a JSON object, and lists an element at a time, so that entries are
 * never in memory together. Every function consumes its JSON value. */
#ifndef REPORT_JSON_STREAM_H
#define REPORT_JSON_STREAM_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

struct json_stream {
    FILE *out;
    bool list_started;
};

/* For free(). `flags` are Jansson's. */
char *json_encode(json_t *value, size_t flags);

void json_stream_value(struct json_stream *stream, json_t *value, size_t flags);

/* Each member, and each element of one that is a list, gets a line. */
void json_stream_members(struct json_stream *stream, json_t *object);

/* For a list whose elements the caller writes itself. */
void json_stream_start_list(struct json_stream *stream, const char *name);
void json_stream_start_element(struct json_stream *stream);
void json_stream_end_list(struct json_stream *stream);

#endif

/* A profile's strings and figures as JSON values. */
#ifndef REPORT_JSON_VALUES_H
#define REPORT_JSON_VALUES_H

#include "profile/profile.h"

#include <jansson.h>

/* Accepts NULL, and bytes that are not UTF-8. */
static inline json_t *json_text(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

static inline json_t *json_count(uint64_t number)
{
    return json_integer((json_int_t)MIN(number, INT64_MAX));
}

static inline json_t *json_count_or_null(uint64_t number)
{
    return number ? json_count(number) : json_null();
}

static inline json_t *json_amount(struct amount amount)
{
    return json_pack("{so so}", "bytes", json_count(amount.bytes), "blocks",
                     json_count(amount.blocks));
}

#endif

/* Builds a string in a fixed buffer, without stdio. */
#ifndef RECORDER_SUPPORT_TEXT_H
#define RECORDER_SUPPORT_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The buffer always ends in NUL. What does not fit is dropped, and `cut` stays set. */
struct text {
    char *bytes;
    size_t capacity, length;
    bool cut;
};

struct text text_in(char *buffer, size_t capacity);
void text_add_bytes(struct text *text, const char *bytes, size_t count);
void text_add(struct text *text, const char *string);
void text_add_number(struct text *text, uint64_t number, unsigned base);

/* Adds `path`, after the working directory unless it is absolute. */
void text_add_absolute(struct text *text, const char *path);

/* Puts a question mark for each control character from `start` on. */
void text_mask_controls(struct text *text, size_t start);

const char *text_base_name(const char *path);
bool text_starts_with(const char *string, const char *prefix);

#endif

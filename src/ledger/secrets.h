/* Masks the passwords and tokens in a command line, for the recorder and the tool alike.
 *
 * A secret is known by what stands before it: a telling name, the user in a URL, or an option of a
 * well-known program. An argument may itself be a script, so the same is looked for inside each.
 * Masking what is masked changes nothing. It needs no memory, no locale and little stack.
 */
#ifndef LEDGER_SECRETS_H
#define LEDGER_SECRETS_H

#include "ledger/secret_names.h"

#define SECRETS_MASK "***"
#define SECRETS_BLANKS " \t\r\n"
#define SECRETS_QUOTES "'\""

/* One command line's state. All but `write` and `sink` start zeroed. */
struct secrets {
    void (*write)(void *sink, const char *bytes, size_t count);
    void *sink;
    const struct secret_program *program; /* The latest that was named. */
    enum secret_kind expected;            /* Of the next word. */
    bool expects_script;
    const char *written; /* How far the present argument has been passed on. */
};

static inline bool secrets_is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

static inline const char *secrets_hide(struct secrets *secrets, const char *start, const char *end)
{
    if (start < end && start >= secrets->written) {
        secrets->write(secrets->sink, secrets->written, (size_t)(start - secrets->written));
        secrets->write(secrets->sink, SECRETS_MASK, strlen(SECRETS_MASK));
        secrets->written = end;
    }
    return end;
}

/* The first of `stops` that no backslash escapes, or the end. */
static inline const char *secrets_find(const char *at, const char *stops)
{
    for (; *at && !secrets_is_one_of(*at, stops); at++)
        at += *at == '\\' && at[1];
    return at;
}

/* Where a shell's word ends. `quote` is the one that is open at `at`, or zero. */
static inline const char *secrets_word_end(const char *at, char quote)
{
    if (quote)
        return secrets_find(at, (char[]){quote, '\0'});
    for (;; at++) {
        at = secrets_find(at, SECRETS_BLANKS SECRETS_QUOTES ";&|");
        if (!secrets_is_one_of(*at, SECRETS_QUOTES))
            return at;
        const char *closing = secrets_find(at + 1, (char[]){*at, '\0'});
        /* A lone one at a word's end closes something that began earlier. */
        if (!*closing)
            return !at[1] || secrets_is_one_of(at[1], SECRETS_BLANKS) ? at : closing;
        at = closing;
    }
}

static inline const char *secrets_hide_value(struct secrets *secrets, enum secret_kind kind,
                                             const char *start, const char *end)
{
    if (end - start >= 2 && secrets_is_one_of(*start, SECRETS_QUOTES) && end[-1] == *start)
        return secrets_hide_value(secrets, kind, start + 1, end - 1) + 1;
    if (kind == SECRET_AFTER_USER) {
        start += strcspn(start, ":%");
        start += start < end;
    }
    return secrets_hide(secrets, start, end);
}

/* Deals with what a word means by its place among the others. Returns whether that was all. */
static inline bool secrets_take_word(struct secrets *secrets, const char *start, const char *end)
{
    enum secret_kind expected = secrets->expected;
    secrets->expected = SECRET_NONE;
    if (expected && *start != '-') {
        secrets_hide_value(secrets, expected, start, end);
        return true;
    }
    if (*start != '-') {
        const struct secret_program *program = secret_program_named(start, end);
        secrets->program = program ? program : secrets->program;
        return false;
    }
    const char *value = NULL;
    enum secret_kind kind = secret_option(secrets->program, start, end, &value);
    if (kind && secrets->program && secrets->program->runs_another)
        secrets->program = NULL;
    if (kind && value)
        secrets_hide_value(secrets, kind, value, end);
    else
        secrets->expected = kind;
    return kind;
}

/* For the colon of user:password@host, or of the scheme before it. Returns how far it has read. */
static inline const char *secrets_take_login(struct secrets *secrets, const char *colon)
{
    enum { LONGEST_LOGIN = 4096, SHORTEST_TOKEN = 20 };
    bool is_url = strncmp(colon, "://", 3) == 0;
    const char *start = is_url ? colon + 3 : colon, *password = NULL, *sign = NULL;
    for (const char *at = start; *at && at - start < LONGEST_LOGIN; at++) {
        /* A password may have a bare slash, but a port or a host is followed by a path. */
        bool in_password = is_url && password && !sign &&
                           password + strspn(password, "0123456789") < at && *start != '[';
        if (secrets_is_one_of(*at, SECRETS_BLANKS "\"") || (*at == '/' && !in_password) ||
            (sign && secrets_is_one_of(*at, ",?'")))
            break;
        if (*at == ':' && !password && !sign)
            password = at + 1;
        if (*at == '@' && at[1] != '{' && strncmp(at, "@sha256:", 8) != 0)
            sign = at;
    }
    if (sign && password && (is_url || *password != ':'))
        return secrets_hide(secrets, password, sign);
    return sign && is_url && sign - start >= SHORTEST_TOKEN ? secrets_hide(secrets, start, sign)
                                                            : colon + 1;
}

/* For NAME=value, a header or a JSON member. `quote` stands before the name, or is zero. Returns
 * how far it has read. */
static inline const char *secrets_take_pair(struct secrets *secrets, const char *name,
                                            const char *end, char quote)
{
    const char *sign = end + (*end == '\\' && quote && end[1] == quote);
    bool is_member = quote && *sign == quote;
    sign += is_member;
    if (*sign == ' ' && sign[1] == '=')
        sign++;
    if (!secrets_is_one_of(*sign, "=:") || !secret_is_name(secrets->program, name, end, sign + 1))
        return end;
    const char *value = sign + 1;
    if (*sign == ':' || sign != end)
        value += strspn(value, " \t");
    if (is_member && *value == '\\' && value[1] == quote) {
        const char escaped[] = {'\\', quote, '\0'};
        const char *closing = strstr(value + 2, escaped);
        return secrets_hide(secrets, value + 2, closing ? closing : value + strlen(value));
    }
    if (is_member && secrets_is_one_of(*value, SECRETS_QUOTES))
        return secrets_hide(secrets, value + 1, secrets_word_end(value + 1, *value));
    if (is_member)
        return secrets_hide(secrets, value, secrets_find(value, SECRETS_BLANKS ",}"));
    if (*sign == '=')
        return secrets_hide_value(secrets, SECRET_WHOLE, value, secrets_word_end(value, quote));
    /* With no blank it is more often an image's tag, a host's path or a C++ scope. */
    if (value == sign + 1 && (secrets_is_one_of(*value, ":/") || !secret_is_header(name, end)))
        return end;
    return secrets_hide(secrets, value, secrets_find(value, (char[]){'\n', quote, '\0'}));
}

static inline void secrets_search(struct secrets *secrets, const char *text, bool is_script)
{
    for (const char *at = text; *at;) {
        char before = (char)(at > text ? at[-1] : ' ');
        char quote = (char)(secrets_is_one_of(before, SECRETS_QUOTES) ? before : '\0');
        if (is_script && secrets_is_one_of(before, SECRETS_BLANKS ";&|(") &&
            !secrets_is_one_of(*at, SECRETS_BLANKS ";&|(")) {
            const char *end = secrets_word_end(at, '\0');
            if (end > at && secrets_take_word(secrets, at, end)) {
                at = end;
                continue;
            }
        }
        if (is_script && secrets_is_one_of(*at, ";&|\n") && before != '\\') {
            secrets->program = NULL;
            secrets->expected = SECRET_NONE;
        }
        const char *end = secret_name_end(at);
        if (end > at)
            at = secrets_take_pair(secrets, at, end, quote);
        else
            at = *at == ':' && before != ':' ? secrets_take_login(secrets, at) : at + 1;
    }
}

/* Writes out the next argument, masked and without its NUL. */
static inline void secrets_mask_argument(struct secrets *secrets, const char *argument)
{
    const char *end = argument + strlen(argument), *name_end = secret_name_end(argument);
    bool has_blanks = strpbrk(argument, SECRETS_BLANKS);
    bool is_script = secrets->expects_script && has_blanks;
    secrets->written = argument;
    secrets->expects_script = *argument == '-' && end - argument <= 4 && end[-1] == 'c';
    if (!is_script && *name_end == '=' &&
        secret_is_name(secrets->program, argument, name_end, name_end + 1)) {
        secrets->expected = SECRET_NONE;
        secrets_hide(secrets, name_end + 1, end);
    } else if (is_script || !secrets_take_word(secrets, argument, end)) {
        struct secrets inner = {secrets->write, secrets->sink, .written = argument,
                                .program = has_blanks ? NULL : secrets->program};
        secrets_search(&inner, argument, has_blanks);
        secrets->written = inner.written;
    }
    secrets->write(secrets->sink, secrets->written, (size_t)(end - secrets->written));
}

#endif

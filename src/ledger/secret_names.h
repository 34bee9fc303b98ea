/* Which names and options announce a secret, for secrets.h. Text runs from `start` to `end`.
 * A list is a string of lower-case words with a blank after each, which needs no relocation. */
#ifndef LEDGER_SECRET_NAMES_H
#define LEDGER_SECRET_NAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

enum secret_kind { SECRET_NONE, SECRET_WHOLE, SECRET_AFTER_USER };

/* A program whose options cannot be judged by their names. */
struct secret_program {
    char names[128];
    char letters[4], long_names[20]; /* Of the options that take a secret. */
    enum secret_kind kind;
    bool only_joined;  /* The bare option makes it ask. */
    bool runs_another; /* Later options are not its own. */
    bool has_plain_keys;
};

static inline bool secret_is_upper(char byte)
{
    return byte >= 'A' && byte <= 'Z';
}

static inline bool secret_is_lower(char byte)
{
    return byte >= 'a' && byte <= 'z';
}

static inline const char *secret_name_end(const char *at)
{
    while (secret_is_lower(*at) || secret_is_upper(*at) || (*at >= '0' && *at <= '9') ||
           *at == '-' || *at == '_' || *at == '.')
        at++;
    return at;
}

/* Whether words meet at `at`, which is inside a name: in snake_case, kebab-case or camelCase. */
static inline bool secret_is_joint(const char *at)
{
    return secret_is_lower(at[-1])
               ? !secret_is_lower(*at)
               : !secret_is_upper(at[-1]) || !(secret_is_lower(*at) || secret_is_upper(*at));
}

enum secret_anchor {
    SECRET_AFTER_JOINT = 1 << 0,
    SECRET_AT_START = 1 << 1,
    SECRET_AT_END = 1 << 2,
    SECRET_LAST_WORD = SECRET_AFTER_JOINT | SECRET_AT_END,
    SECRET_ALL = SECRET_AT_START | SECRET_AT_END,
};

/* Whether the text has one of the list's words, in any case, and a joint after it. */
static inline bool secret_has_word(const char *start, const char *end, const char *list,
                                   unsigned anchors)
{
    for (size_t length; (length = strcspn(list, " ")); list += length + 1) {
        if (length > (size_t)(end - start))
            continue;
        const char *last = anchors & SECRET_AT_START ? start : end - length;
        for (const char *at = anchors & SECRET_AT_END ? end - length : start; at <= last; at++) {
            size_t same = 0;
            while (same < length &&
                   at[same] + secret_is_upper(at[same]) * ('a' - 'A') == list[same])
                same++;
            if (same == length && (at + length == end || secret_is_joint(at + length)) &&
                (!(anchors & SECRET_AFTER_JOINT) || at == start || secret_is_joint(at)))
                return true;
        }
    }
    return false;
}

static inline bool secret_is_name(const struct secret_program *program, const char *start,
                                  const char *end, const char *value)
{
    static const char telling[] =
        "password passwd passphrase secret token credential credentials authorization cookie "
        "apikey accesskey secretkey privatekey authkey masterkey licensekey requirepass masterauth "
        "storepass keypass sshpass dbpass ";
    static const char about_one[] =
        "file path dir fd stdin env name type length len size limit count prompt command cmd url "
        "endpoint ttl timeout jar store helper c h cc cpp o rs go py js ";
    if (secret_has_word(start, end, telling, 0))
        return !secret_has_word(start, end, about_one, SECRET_LAST_WORD);
    if (secret_has_word(start, end, "key ", SECRET_LAST_WORD))
        return !(program && program->has_plain_keys) &&
               !secret_has_word(start, end, "sort primary foreign partition public cache ",
                                SECRET_AFTER_JOINT);
    if (secret_has_word(start, end, "pwd ", SECRET_LAST_WORD))
        return *value != '/';
    return secret_has_word(start, end, "pass pw auth bearer jwt psk ", SECRET_LAST_WORD);
}

/* Of the names of secrets, those that are also written NAME:value. */
static inline bool secret_is_header(const char *start, const char *end)
{
    return secret_has_word(start, end, "authorization cookie password pass api-key private-token ",
                           SECRET_AT_END) ||
           secret_has_word(start, end, "x ", SECRET_AT_START);
}

static inline const struct secret_program *secret_program_named(const char *start, const char *end)
{
    static const struct secret_program programs[] = {
        {"mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlslap mariadb mariadb-dump "
         "mariadb-admin 7z 7za rar unrar ",
         "p", "", SECRET_WHOLE, .only_joined = true},
        {"mongo mongosh mongodump mongorestore mongoexport mongoimport login ", "p", "",
         .kind = SECRET_WHOLE},
        {"sshpass ", "p", "", SECRET_WHOLE, .runs_another = true},
        {"redis-cli redis-benchmark valkey-cli ", "a", "", .kind = SECRET_WHOLE},
        {"ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ", "w", "", .kind = SECRET_WHOLE},
        {"zip unzip sqlcmd ipmitool mosquitto_pub mosquitto_sub ", "P", "", .kind = SECRET_WHOLE},
        {"curl smbclient ", "uU", "user proxy-user ", .kind = SECRET_AFTER_USER},
        {"sort ", "", "", .has_plain_keys = true},
    };
    const char *name = end;
    while (name > start && name[-1] != '/')
        name--;
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++)
        if (secret_has_word(name, end, programs[i].names, SECRET_ALL))
            return &programs[i];
    return NULL;
}

/* What a word that starts with a dash takes. Sets `value` if that is part of the word itself. */
static inline enum secret_kind secret_option(const struct secret_program *program,
                                             const char *start, const char *end, const char **value)
{
    if (end - start < 2)
        return SECRET_NONE;
    const char *name = start + 1 + (start[1] == '-'), *name_end = secret_name_end(name);
    bool is_long = start[1] == '-';
    if (program && is_long && secret_has_word(name, name_end, program->long_names, SECRET_ALL)) {
        *value = name_end < end ? name_end + 1 : NULL;
        return program->kind;
    }
    if (program && !is_long && strchr(program->letters, *name) &&
        !secret_has_word(name, name_end, "password ", SECRET_ALL)) {
        *value = name + 1 < end ? name + 1 : NULL;
        return *value || !program->only_joined ? program->kind : SECRET_NONE;
    }
    if (name_end != end)
        return SECRET_NONE;
    /* The last of several letters, as in curl -su. */
    if (program && !is_long && program->kind == SECRET_AFTER_USER &&
        strchr(program->letters, end[-1]))
        return program->kind;
    /* A compiler's -lsecret is whole, and --no-password takes nothing. */
    if ((!is_long && strchr("lILD", *name)) ||
        secret_has_word(name, end, "no ask skip use with without enable disable ", SECRET_AT_START))
        return SECRET_NONE;
    return secret_is_name(program, name, end, "") ? SECRET_WHOLE : SECRET_NONE;
}

#endif

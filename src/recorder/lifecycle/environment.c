#include "recorder/lifecycle/environment.h"

#include "ledger/layout.h"
#include "recorder/accounting/ledger_file.h"
#include "recorder/loader/dynamic.h"
#include "recorder/support/os.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="
#define OUTPUT LEDGER_OUTPUT_VARIABLE "="
#define SEPARATORS " :"

static char output_variable[sizeof OUTPUT + PATH_MAX];
static char library[PATH_MAX];
static bool keeps_glib_setting;

const char *environment_find(char *const *environment, const char *prefix)
{
    const char *value = NULL;
    for (; environment && *environment; environment++)
        if (text_starts_with(*environment, prefix))
            value = *environment + strlen(prefix);
    return value;
}

const char *environment_init(char **environment)
{
    const char *output = environment_find(environment, OUTPUT);
    if (!output || !*output)
        return NULL;
    const char *absolute = environment_set_output(output);
    /* The program may change its directory before it starts another. */
    for (; output[0] != '/' && *environment; environment++)
        if (text_starts_with(*environment, OUTPUT))
            *environment = output_variable;
    return absolute;
}

const char *environment_set_output(const char *output)
{
    struct text variable = text_in(output_variable, sizeof output_variable);
    text_add(&variable, OUTPUT);
    text_add_absolute(&variable, output);

    struct text path = text_in(library, sizeof library);
    text_add_absolute(&path, dynamic_self()->l_name);
    if (strpbrk(library, SEPARATORS)) {
        path = text_in(library, sizeof library);
        text_add(&path, text_base_name(dynamic_self()->l_name));
    }
    return output_variable + strlen(OUTPUT);
}

void environment_keep_glib_setting(void)
{
    keeps_glib_setting = true;
}

static bool lacks_glib_setting(char *const *environment)
{
    return keeps_glib_setting && !environment_find(environment, LEDGER_GLIB_VARIABLE "=");
}

bool environment_is_foreign(char *const *environment)
{
    const char *output = environment_find(environment, OUTPUT);
    return output && *output && strcmp(output, output_variable + strlen(OUTPUT)) != 0;
}

bool environment_can_preload(void)
{
    /* A bare name is found through LD_LIBRARY_PATH. */
    return (library[0] != '/' || os_call(faccessat, AT_FDCWD, library, R_OK) == 0) &&
           ledger_file_is_in_reach();
}

static bool is_recorder(const char *entry, size_t length)
{
    const char *name = text_base_name(library);
    size_t name_length = strlen(name);
    const char *tail = entry + length - name_length;
    return length >= name_length && memcmp(tail, name, name_length) == 0 &&
           (tail == entry || tail[-1] == '/');
}

static bool preloads_first(const char *list)
{
    return list && text_starts_with(list, library) && strchr(SEPARATORS, list[strlen(library)]);
}

static size_t count_variables(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

static size_t pointers_size(char *const *environment)
{
    return (count_variables(environment) + 4) * sizeof(char *);
}

size_t environment_rewrite_size(char *const *environment, bool recorded)
{
    const char *list = environment_find(environment, PRELOAD);
    const char *output = environment_find(environment, OUTPUT);
    if (recorded ? output && *output && preloads_first(list)
                 : !list || !strstr(list, text_base_name(library)))
        return 0;
    return pointers_size(environment) + sizeof PRELOAD + strlen(library) + 1 +
           (list ? strlen(list) : 0) + strlen(output_variable) + sizeof LEDGER_GLIB_SETTING;
}

static void add_preload_list(struct text *text, const char *list, bool recorded)
{
    size_t start = text->length;
    if (recorded)
        text_add(text, library);
    while (list && *(list += strspn(list, SEPARATORS))) {
        size_t length = strcspn(list, SEPARATORS);
        if (!is_recorder(list, length)) {
            text_add(text, text->length > start ? ":" : "");
            text_add_bytes(text, list, length);
        }
        list += length;
    }
}

char **environment_rewrite(char *const *environment, bool recorded, void *memory, size_t size)
{
    size_t offset = pointers_size(environment);
    struct text preload = text_in((char *)memory + offset, size - offset);
    text_add(&preload, PRELOAD);
    add_preload_list(&preload, environment_find(environment, PRELOAD), recorded);

    char **variable = memory;
    if (recorded && lacks_glib_setting(environment))
        *variable++ = LEDGER_GLIB_SETTING;
    for (; environment && *environment; environment++)
        if (!text_starts_with(*environment, PRELOAD) && !text_starts_with(*environment, OUTPUT))
            *variable++ = *environment;
    if (preload.length > strlen(PRELOAD))
        *variable++ = preload.bytes;
    if (recorded)
        *variable++ = output_variable;
    *variable = NULL;
    return memory;
}

static void add_quoted(struct text *command, const char *string)
{
    text_add(command, "'");
    for (; *string; string++)
        text_add_bytes(command, *string == '\'' ? "'\\''" : string, *string == '\'' ? 4 : 1);
    text_add(command, "'");
}

void environment_wrap_command(char *const *environment, const char *original, struct text *command)
{
    text_add(command, "export ");
    add_quoted(command, output_variable);
    if (lacks_glib_setting(environment))
        text_add(command, " " LEDGER_GLIB_SETTING);
    text_add(command, " " PRELOAD);
    add_quoted(command, library);
    if (environment_find(environment, PRELOAD))
        text_add(command, "\":$LD_PRELOAD\"");
    text_add(command, "; exec /bin/sh -c -- ");
    add_quoted(command, original);
    text_add(command, " sh");
}

#include "symbols/demangle.h"

#define HAVE_DECL_BASENAME 1 /* Or libiberty declares a basename() of its own. */
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

/* The demangler's stack grows with the symbol, and its output can grow exponentially. */
enum { MAX_MANGLED = 16 << 10, MAX_DEMANGLED = 64 << 10 };

struct output {
    GString *name;
    jmp_buf too_long;
};

bool symbol_is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

static bool is_number(const char *word)
{
    return word[strspn(word, "0123456789")] == '\0';
}

/* Compilers always number most kinds of copy, so without a number the word is the name's own. */
static bool is_clone_word(const char *word, bool numbered)
{
    static const char *const alone[] = {"cold", "localalias", "argelim", "argprom", NULL};
    static const char *const with_number[] = {"part",     "isra",  "constprop", "llvm",
                                              "lto_priv", "clone", "__uniq",    "specialized",
                                              "__part",   NULL};
    return g_strv_contains(alone, word) || (numbered && g_strv_contains(with_number, word));
}

static void remove_suffixes(char *symbol)
{
    bool numbered = false;
    for (char *end = strchrnul(symbol, '@'); end;) {
        *end = '\0';
        /* Not memrchr(), for which ASan checks the whole name each time. */
        char *dot = end;
        while (dot != symbol && *dot != '.')
            dot--;
        if (dot == symbol)
            return;
        bool is_suffix = is_number(dot + 1) || is_clone_word(dot + 1, numbered);
        numbered = is_number(dot + 1);
        end = is_suffix ? dot : NULL;
    }
}

static void append(const char *text, size_t size, void *data)
{
    struct output *output = data;
    if (output->name->len + size > MAX_DEMANGLED)
        longjmp(output->too_long, 1); /* The callback has no other way to stop it. */
    g_string_append_len(output->name, text, (gssize)size);
}

static bool demangle_cxx(const char *symbol, int options, struct output *output)
{
    /* A dot starts a suffix, which would be shown as "[clone ...]", except in the type that gcc
     * gives a coroutine's frame. */
    const char *frame = g_strrstr(symbol, ".Frame");
    g_autofree char *bare = g_strndup(symbol, strchrnul(frame ? frame + 1 : symbol, '.') - symbol);
    if (setjmp(output->too_long))
        return false;
    g_string_truncate(output->name, 0);
    return cplus_demangle_v3_callback(
        bare, options | DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append, output);
}

static bool demangle_rust(const char *symbol, struct output *output)
{
    if (symbol[1] == 'Z' && !strstr(symbol, "17h"))
        return false;
    if (setjmp(output->too_long))
        return false;
    g_string_truncate(output->name, 0);
    return rust_demangle_callback(symbol, DMGL_NO_OPTS, append, output);
}

void symbol_demangle(const char *symbol, GString *name)
{
    g_autofree char *bare = g_strdup(symbol);
    remove_suffixes(bare);
    struct output output = {.name = name};
    /* Rust goes first, since its older symbols are valid C++ too. */
    if (!symbol_is_mangled(bare) || strlen(bare) > MAX_MANGLED ||
        !(demangle_rust(bare, &output) || demangle_cxx(bare, DMGL_RET_DROP, &output)))
        g_string_assign(name, bare);
}

void symbol_demangle_whole(const char *symbol, GString *name)
{
    g_autofree char *bare = g_strndup(symbol, strcspn(symbol, "@"));
    struct output output = {.name = name};
    if (!symbol_is_mangled(bare) || strlen(bare) > MAX_MANGLED || !demangle_cxx(bare, 0, &output))
        g_string_assign(name, bare);
}

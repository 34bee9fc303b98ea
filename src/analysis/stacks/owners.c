#include "analysis/stacks/owners.h"

#include "analysis/stacks/packages.h"
#include "analysis/stacks/roles.h"
#include "base/text.h"

#include <string.h>

/* In these lists a final * stands for any ending. */

static const char *const system_folders[] = {
    "/usr/lib*", "/usr/local/lib*", "/usr/bin/*",   "/usr/sbin/*",
    "/lib/*",    "/lib64/*",        "/nix/store/*", NULL};
static const char *const python_modules[] = {"python", "python3*", "libpython3*", NULL};
static const char *const python_functions[] = {"Py*", "_Py*", NULL};
static const char *const python_source_folders[] = {"Objects", "Python", "Modules",   "Parser",
                                                    "Include", "clinic", "stringlib", NULL};
/* Only before 3.12 do these have frames apart from their function's. */
static const char *const comprehensions[] = {"<listcomp>", "<dictcomp>", "<setcomp>", NULL};
static const char *const typed_files[] = {"<stdin>*", "<python-input-*", "<ipython-input-*",
                                          "<console>", NULL};
static const char *const java_library[] = {"java.*",  "javax.*",   "jdk.*",    "sun.*",
                                           "scala.*", "com.sun.*", "kotlin.*", NULL};

struct owners {
    const struct profile *profile;
    GStringChunk *names;
    /* Of Python's installations and environments, as "/opt/venv". */
    GHashTable *prefixes;
    GHashTable *packages; /* The installed ones' names. */
};

__attribute__((format(printf, 2, 3))) static const char *keep(struct owners *owners,
                                                              const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert_const(owners->names, text);
}

static void note_python_file(struct owners *owners, const char *path)
{
    const char *end = package_prefix_end(path);
    if (end) {
        g_autofree char *prefix = g_strndup(path, (size_t)(end - path));
        g_hash_table_add(owners->prefixes, g_canonicalize_filename(prefix, "/"));
    }
    struct package package = package_of_python_file(path);
    if (package.name && !package.standard)
        g_hash_table_add(owners->packages, g_strndup(package.name, (size_t)package.length));
}

struct owners *owners_create(const struct profile *profile)
{
    bool has_scripts = false;
    for (struct module_id id = {1}; id.index < profile->modules->len; id.index++) {
        const struct module *module = profile_module(profile, id);
        has_scripts |=
            module->interpreter || (module->generated && module->symbols >= SYMBOLS_FUNCTIONS);
    }
    if (!has_scripts)
        return NULL;
    struct owners *owners = g_new(struct owners, 1);
    *owners = (struct owners){profile, g_string_chunk_new(1 << 12),
                              g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                              g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (struct frame_id id = {1}; id.index < profile->frames->len; id.index++) {
        const struct frame *frame = profile_frame(profile, id);
        const char *file =
            frame->python ? profile_location(profile, frame->first_location)->file : NULL;
        if (file && g_hash_table_add(seen, (gpointer)file))
            note_python_file(owners, file);
    }
    return owners;
}

void owners_destroy(struct owners *owners)
{
    if (!owners)
        return;
    g_string_chunk_free(owners->names);
    g_hash_table_unref(owners->prefixes);
    g_hash_table_unref(owners->packages);
    g_free(owners);
}

/* A name like `__init__` or `<lambda>` says nothing without its file's. */
static struct ownership in_package(struct owners *owners, struct package package,
                                   const struct location *location)
{
    const char *name = keep(owners, "%.*s", package.length, package.name);
    const char *file = text_basename(location->file);
    int length = (int)strcspn(file, ".");
    bool needs_file =
        (strchr("<(", *location->function) || g_str_has_prefix(location->function, "__")) &&
        file > package.name && !g_str_has_prefix(file, "__");
    return (struct ownership){package.standard ? OWNER_STANDARD : OWNER_PACKAGE, name,
                              keep(owners, "%s.%.*s%s%s", name, needs_file ? length : 0, file,
                                   needs_file ? "." : "", location->function)};
}

/* An installer puts these in the "bin" beside its packages, and pipx links to them from another. */
static bool is_launcher(const struct owners *owners, const struct location *location)
{
    g_autofree char *path = g_canonicalize_filename(location->file, "/");
    char *name = strrchr(path, '/');
    *name++ = '\0';
    if (!g_str_has_suffix(path, "/bin") || g_str_has_suffix(name, ".py"))
        return false;
    path[strlen(path) - strlen("/bin")] = '\0';
    return g_hash_table_contains(owners->packages, name) ||
           (strcmp(location->function, "<module>") == 0 &&
            g_hash_table_contains(owners->prefixes, *path ? path : "/usr"));
}

static struct ownership of_python(struct owners *owners, const struct location *location)
{
    const char *file = location->file, *function = location->function;
    if (name_is_listed(function, comprehensions))
        return (struct ownership){OWNER_GLUE, .name = function};
    if (!file || !*file)
        return (struct ownership){OWNER_STRING, .name = function};
    struct package package = package_of_python_file(file);
    if (package.name) {
        struct ownership ownership = in_package(owners, package, location);
        if (g_str_has_prefix(file, "<frozen importlib._bootstrap") ||
            (package.standard && (strstr(file, "/importlib/_bootstrap") ||
                                  strcmp(ownership.name, "importlib.import_module") == 0)))
            ownership.owner = OWNER_IMPORT;
        return ownership;
    }
    enum owner owner = is_launcher(owners, location) ? OWNER_GLUE : OWNER_USER;
    if (*file == '<' && !name_is_listed(file, typed_files))
        owner = g_str_has_prefix(function, "__") ? OWNER_GLUE : OWNER_STRING;
    return (struct ownership){owner, .name = function};
}

static struct ownership of_javascript(struct owners *owners, const struct location *location)
{
    struct package package = package_of_javascript_file(location->file);
    return package.name ? in_package(owners, package, location)
                        : (struct ownership){OWNER_USER, .name = location->function};
}

/* HotSpot writes "void app.Cache.put(int)". Its stubs' names have no such form. */
static struct ownership of_java(struct owners *owners, const char *signature)
{
    const char *name = strchr(signature, ' '), *end = strchr(signature, '(');
    if (!name || !end || end < name || !memchr(name, '.', (size_t)(end - name)))
        return (struct ownership){.owner = OWNER_MACHINE};
    name = keep(owners, "%.*s", (int)(end - name - 1), name + 1);
    return (struct ownership){name_is_listed(name, java_library) ? OWNER_STANDARD : OWNER_USER,
                              .name = name};
}

static bool is_python_source(const char *file)
{
    g_autofree char *folder = g_path_get_dirname(file);
    return name_is_listed(text_basename(folder), python_source_folders);
}

/* A program that has CPython linked in shares a module with it. */
static enum owner in_interpreter(const struct module *module, const struct location *location)
{
    const char *name = location->function ?: "";
    if (strcmp(name, "Py_BytesMain") == 0 || strcmp(name, "Py_Main") == 0)
        return OWNER_INTERPRETER_MAIN;
    if (g_str_has_prefix(name, "Py_Initialize"))
        return OWNER_INTERPRETER_START;
    if (g_str_has_prefix(name, "Py_Finalize") || strcmp(name, "_Py_Finalize") == 0)
        return OWNER_INTERPRETER_END;
    if (name_is_listed(text_basename(module->path), python_modules) ||
        name_is_listed(name, python_functions) ||
        (location->file && is_python_source(location->file)))
        return OWNER_INTERPRETER;
    return location->file ? OWNER_USER_NATIVE : OWNER_UNKNOWN;
}

static bool is_installed(const struct owners *owners, const char *path)
{
    for (const char *at = path; (at = strstr(at, "/lib/")); at++) {
        g_autofree char *written = g_strndup(path, (size_t)(at - path));
        g_autofree char *prefix = g_canonicalize_filename(written, "/");
        if (g_hash_table_contains(owners->prefixes, prefix))
            return true;
    }
    return name_is_listed(path, system_folders);
}

static struct ownership of_native(struct owners *owners, const struct module *module,
                                  const struct location *location)
{
    if (module->interpreter)
        return (struct ownership){.owner = in_interpreter(module, location)};
    if (!module->path || machine_of_module(module))
        return (struct ownership){.owner = OWNER_MACHINE};
    struct package package = package_of_python_file(module->path);
    if (package.name)
        return (struct ownership){OWNER_EXTENSION,
                                  .package = keep(owners, "%.*s", package.length, package.name)};
    bool is_users = location->file && !package_of_python_file(location->file).name &&
                    !package_of_javascript_file(module->path).name &&
                    !is_installed(owners, module->path);
    return (struct ownership){.owner = is_users ? OWNER_USER_NATIVE : OWNER_UNKNOWN};
}

struct ownership owners_find(struct owners *owners, const struct frame *frame,
                             const struct location *location)
{
    const struct module *module = profile_module(owners->profile, frame->module);
    if (frame->python)
        return of_python(owners, location);
    if (!module->generated)
        return of_native(owners, module, location);
    if (!location->function)
        return (struct ownership){.owner = OWNER_MACHINE};
    return location->file ? of_javascript(owners, location) : of_java(owners, location->function);
}

enum machine machine_of_module(const struct module *module)
{
    static const char *const node[] = {"node", "nodejs", "libnode.so*", NULL};
    static const char *const java[] = {"libjvm.so", "libjimage.so", NULL};
    const char *name = module->path ? text_basename(module->path) : "";
    if (name_is_listed(name, java))
        return MACHINE_JAVA;
    return name_is_listed(name, node) ? MACHINE_NODE : MACHINE_NONE;
}

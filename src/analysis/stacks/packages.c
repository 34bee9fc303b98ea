#include "analysis/stacks/packages.h"

#include <glib.h>
#include <string.h>

static const char *after_last(const char *path, const char *folder)
{
    const char *found = g_strrstr(path, folder);
    return found ? found + strlen(folder) : NULL;
}

static const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static struct package package_at(const char *name, bool standard)
{
    int length = (int)strcspn(name, "/.>");
    return (struct package){length ? name : NULL, length, standard};
}

/* Skips "/lib/python3.11/", "/lib64/python3.13t/" or "/lib/python311.zip/". */
static const char *skip_library_folder(const char *at)
{
    at = after_prefix(at, "/lib/python3") ?: after_prefix(at, "/lib64/python3");
    if (!at)
        return NULL;
    at += strspn(at, ".0123456789t");
    at = after_prefix(at, "zip") ?: at;
    return *at == '/' ? at + 1 : NULL;
}

const char *package_prefix_end(const char *path)
{
    for (const char *at = path; (at = strstr(at, "/lib")); at++)
        if (skip_library_folder(at))
            return at;
    return NULL;
}

struct package package_of_python_file(const char *path)
{
    const char *name = after_prefix(path, "<frozen ");
    if (name)
        return package_at(name, true);
    name = after_last(path, "/site-packages/") ?: after_last(path, "/dist-packages/");
    if (name) {
        const char *egg = strstr(name, ".egg/");
        return package_at(egg ? egg + strlen(".egg/") : name, false);
    }
    const char *folder = package_prefix_end(path);
    if (!folder)
        return (struct package){0};
    name = skip_library_folder(folder);
    /* _ssl is known to its users as ssl. */
    return package_at(
        after_prefix(name, "lib-dynload/_") ?: after_prefix(name, "lib-dynload/") ?: name, true);
}

struct package package_of_javascript_file(const char *path)
{
    const char *name = after_prefix(path, "node:internal/") ?: after_prefix(path, "node:");
    if (name || (name = after_prefix(path, "internal/")))
        return package_at(name, true);
    name = after_last(path, "/node_modules/") ?: after_prefix(path, "/usr/share/nodejs/");
    if (!name)
        return (struct package){0};
    size_t length = strcspn(name, "/");
    if (*name == '@' && name[length])
        length += 1 + strcspn(name + length + 1, "/");
    return (struct package){name, (int)length, false};
}

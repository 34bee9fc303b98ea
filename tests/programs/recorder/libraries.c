/* Opens and closes the builds of plugin.c that lie in the folder $PLUGINS. */
#include "recorder/scenario.h"

#include <dlfcn.h>
#include <iconv.h>
#include <limits.h>
#include <unistd.h>

static void *open_plugin(const char *name, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.so", getenv("PLUGINS"), name);
    void *plugin = dlopen(path, flags);
    REQUIRE(plugin);
    return plugin;
}

static FRAME void *call(void *plugin, size_t size)
{
    void (*enter)(size_t) = dlsym(plugin, "enter");
    enter(size);
    return enter;
}

static void *take_turns(void *unused)
{
    void *previous = NULL;
    int same_address = 0;
    for (size_t turn = 0; turn < opaque(6); turn++) {
        void *plugin = open_plugin(turn % 2 ? "second" : "first", RTLD_NOW);
        void *address = call(plugin, turn % 2 ? 1000 : 1);
        same_address += address == previous;
        previous = address;
        dlclose(plugin);
    }
    /* qemu does not hand out an address again. */
    REQUIRE(same_address || getenv("EMULATED"));
    return unused;
}

SCENARIO(same_address)
{
    take_turns(NULL);
    run_thread(take_turns, NULL);
}

SCENARIO(deep_binding)
{
    void *now = open_plugin("first", RTLD_NOW | RTLD_DEEPBIND);
    void *lazy = open_plugin("second", RTLD_LAZY | RTLD_DEEPBIND);
    call(now, 1);
    call(lazy, 1000);
    void (*release)(void *) = dlsym(lazy, "release");
    release(malloc(1 << 20));
}

/* Only the program's RUNPATH leads to the first, and only the first's to the other. */
SCENARIO(run_paths)
{
    void *plugin = dlopen("first.so", RTLD_NOW);
    REQUIRE(plugin && !dlopen("nested.so", RTLD_NOW));
    void *(*open_from_here)(const char *) = dlsym(plugin, "open_from_here");
    void *nested = open_from_here("nested.so");
    REQUIRE(nested);
    call(nested, 8);
}

SCENARIO(relative_path)
{
    REQUIRE(chdir(getenv("PLUGINS")) == 0);
    void *plugin = dlopen("./quiet.so", RTLD_NOW);
    REQUIRE(plugin && chdir("/") == 0);
    call(plugin, 9);
}

static void *allocate_after_error(void *unused)
{
    REQUIRE(!dlerror());
    REQUIRE(!dlopen("/no/such/library.so", RTLD_NOW));
    keep(1);
    const char *error = dlerror();
    REQUIRE(error && strstr(error, "/no/such/library.so"));
    keep(1);
    REQUIRE(!dlerror());
    return unused;
}

SCENARIO(errors)
{
    allocate_after_error(NULL);
    run_thread(allocate_after_error, NULL);
}

SCENARIO(reloading)
{
    for (size_t left = strtoul(getenv("RELOADS"), NULL, 10); left > 0; left--) {
        void *plugin = open_plugin("first", RTLD_NOW);
        call(plugin, 1);
        dlclose(plugin);
    }
}

/* libc unloads a converter once a few others have been released after it. */
SCENARIO(converters)
{
    static const char *const names[] = {"UTF-16", "UTF-32", "KOI8-R", "KOI8-U", "CP1251", "CP1250"};
    for (size_t i = 0; i < opaque(3 * COUNT(names)); i++) {
        iconv_t converter = iconv_open(names[i % COUNT(names)], "UTF-8");
        REQUIRE((intptr_t)converter != -1);
        iconv_close(converter);
    }
}

SCENARIO(cxx_plugin)
{
    call(open_plugin("operators", RTLD_NOW), 0);
}

SCENARIO(deep_cxx_plugin)
{
    call(open_plugin("operators", RTLD_LAZY | RTLD_DEEPBIND), 0);
}

#ifdef LINKED
void indirect(void);

SCENARIO(lazy_binding)
{
    indirect();
}
#endif

int main(int count, char **arguments)
{
    return count < 2 || play(arguments);
}

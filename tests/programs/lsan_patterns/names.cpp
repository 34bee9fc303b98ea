// Each function leaks one block of a size of its own, under a name that symbolizers spell in
// different ways. The argument is a library that is loaded, leaks and is unloaded.
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>

#define APART __attribute__((noinline))

static void *volatile sink;

template <class T> struct Box {
};

namespace app
{
namespace
{
APART void hidden(int size)
{
    sink = new char[size];
    sink = nullptr;
}
} // namespace

template <class T> APART Box<Box<T>> *make(size_t size, decltype(nullptr))
{
    sink = calloc(size, 1);
    sink = nullptr;
    return static_cast<Box<Box<T>> *>(sink);
}

template <class T> __attribute__((always_inline)) inline long inlined(T size)
{
    sink = operator new(size);
    sink = nullptr;
    return 0;
}

inline void with_lambdas(int size)
{
    [](int size) APART {
        sink = malloc(size);
        sink = nullptr;
    }(size);
    [](long size) APART {
        sink = malloc(size);
        sink = nullptr;
    }(size + 1);
}
} // namespace app

extern "C" APART void written_name(int size)
{
    sink = valloc(size);
    sink = nullptr;
}
extern "C" void alias(int) __attribute__((alias("written_name")));

APART static void wipe_stack()
{
    char dead[1 << 15];
    explicit_bzero(dead, sizeof dead);
}

int main(int argc, char **argv)
{
    app::hidden(100 + argc);
    app::make<int>(200 + argc, nullptr);
    app::inlined(300 + argc);
    app::with_lambdas(400 + argc);
    alias(500 + argc);
    sink = strndup(argv[0], argc);
    void *library = dlopen(argv[1], RTLD_NOW);
    reinterpret_cast<void (*)()>(dlsym(library, "plugin_leak"))();
    dlclose(library);
    sink = nullptr;
    wipe_stack();
}

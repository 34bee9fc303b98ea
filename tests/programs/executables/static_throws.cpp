// The C++ runtime finds its tables through the program headers, which the recorder changes.
#include <cstdio>
#include <new>
#include <pthread.h>
#include <string>

static char *volatile kept;
static thread_local std::string name(100, 'x');

static void *keep(void *)
{
    return kept = new char[name.size() + 4221];
}

int main()
{
    pthread_t thread;
    pthread_create(&thread, nullptr, keep, nullptr);
    pthread_join(thread, nullptr);
    try {
        volatile size_t huge = size_t{1} << 60;
        kept = new char[huge];
    } catch (const std::bad_alloc &) {
        return std::puts("caught") < 0;
    }
    return 1;
}

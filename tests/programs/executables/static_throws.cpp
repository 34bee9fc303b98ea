// The C++ runtime finds its tables through the program headers, which the recorder changes.
#include <cstdio>
#include <new>
#include <string>
#include <thread>

static char *volatile kept;
static thread_local std::string name(100, 'x');

int main()
{
    std::thread([] { kept = new char[name.size() + 4221]; }).join();
    try {
        volatile size_t huge = size_t{1} << 60;
        kept = new char[huge];
    } catch (const std::bad_alloc &) {
        return std::puts("caught") < 0;
    }
    return 1;
}

// Every form of operator new and operator delete, and what C++ does to stacks. As a shared
// library, it is a plugin for libraries.c.
#include "recorder/scenario.h"

#include <new>
#include <stdexcept>

static const std::align_val_t wide{64};

static void *aligned(void *block)
{
    REQUIRE(block && (uintptr_t)block % 64 == 0);
    return used(block);
}

// Eight blocks of 255 bytes in all.
static FRAME void keep_each_form()
{
    used(operator new(1));
    used(operator new[](2));
    used(operator new(4, std::nothrow));
    used(operator new[](8, std::nothrow));
    aligned(operator new(16, wide));
    aligned(operator new[](32, wide));
    aligned(operator new(64, wide, std::nothrow));
    aligned(operator new[](128, wide, std::nothrow));
}

// Twelve blocks of 64 bytes, freed after all were made so that none reuses another's address.
static FRAME void free_each_form()
{
    void *blocks[12];
    for (int i = 0; i < 3; i++) {
        blocks[i] = used(operator new(64));
        blocks[3 + i] = used(operator new[](64));
        blocks[6 + i] = aligned(operator new(64, wide));
        blocks[9 + i] = aligned(operator new[](64, wide));
    }
    operator delete(blocks[0]);
    operator delete(blocks[1], 64);
    operator delete(blocks[2], std::nothrow);
    operator delete[](blocks[3]);
    operator delete[](blocks[4], 64);
    operator delete[](blocks[5], std::nothrow);
    operator delete(blocks[6], wide);
    operator delete(blocks[7], 64, wide);
    operator delete(blocks[8], wide, std::nothrow);
    operator delete[](blocks[9], wide);
    operator delete[](blocks[10], 64, wide);
    operator delete[](blocks[11], wide, std::nothrow);
}

SCENARIO(forms)
{
    keep_each_form();
    free_each_form();
}

extern "C" void enter(size_t)
{
    forms();
}

// Most of the time that this file takes to compile, and it is compiled in many ways.
#ifdef WITH_CONTAINERS
#include <map>
#include <string>
#include <vector>

SCENARIO(containers)
{
    std::map<std::string, std::vector<int>> index;
    for (int i = 0; i < 3000; i++) {
        index[std::string(10 + i % 37, 'k') + std::to_string(i % 101)].push_back(i);
        if (i % 7 == 0)
            index.erase(index.begin());
    }
    used(new std::vector<std::string>(9, std::string(99, 'x')));
    used(new char[opaque(0)]);
}
#endif

struct guard {
    FRAME ~guard()
    {
        keep(2);
    }
};

static FRAME void thrower(int depth)
{
    guard unwound;
    if (depth)
        thrower(depth - 1);
    else if (opaque(1))
        throw std::runtime_error("thrown");
}

SCENARIO(exceptions)
{
    for (size_t round = 0; round < opaque(10); round++) {
        try {
            thrower(2);
        } catch (const std::runtime_error &) {
            keep(100);
        }
    }
}

static int handler_calls;

static FRAME void out_of_memory()
{
    keep(30);
    if (++handler_calls % 2 == 0)
        throw std::bad_alloc();
}

SCENARIO(new_handlers)
{
    std::set_new_handler(out_of_memory);
    size_t too_much = opaque(SIZE_MAX / 4);
    REQUIRE(!used(operator new[](too_much, std::nothrow)) && handler_calls == 2);
    try {
        used(operator new(too_much));
    } catch (const std::bad_alloc &) {
        used(new char[500]);
    }
    REQUIRE(handler_calls == 4);
}

static void *touch_thread_local(void *unused)
{
    thread_local guard local;
    used(&local);
    return unused;
}

SCENARIO(thread_locals)
{
    for (int round = 0; round < 10; round++)
        run_thread(touch_thread_local, nullptr);
}

int main(int count, char **arguments)
{
    return count < 2 || play(arguments);
}

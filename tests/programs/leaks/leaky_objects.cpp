/* Ways to lose and to keep objects in C++. test_leaks.py has what each must leak. */
#include "leaks/scenario.h"

#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace app
{
struct Peer {
    std::shared_ptr<Peer> other;
};

struct Left {
    virtual ~Left() = default;
    long left = 0;
};

struct Right {
    virtual ~Right() = default;
    long right = 0;
};

struct Both : Left, Right {
};

std::map<int, std::vector<char>> *registry;
Right *volatile second_base;
Left *volatile array;
} // namespace app

static void vector()
{
    use(new std::vector<int>(100));
}

static void shared_cycle()
{
    auto a = std::make_shared<app::Peer>(), b = std::make_shared<app::Peer>();
    a->other = b;
    b->other = a;
}

static void thrown()
{
    try {
        char *buffer = static_cast<char *>(use(new char[256]));
        if (use(buffer))
            throw 1;
        delete[] buffer;
    } catch (int) {
    }
}

static void reachable_map()
{
    app::registry = new std::map<int, std::vector<char>>;
    for (int i = 0; i < 100; i++)
        (*app::registry)[i].resize(1000);
}

static void inside_objects()
{
    app::second_base = new app::Both;
    app::array = new app::Left[3];
}

static void empty_array()
{
    volatile size_t count = 0;
    app::array = new app::Left[count];
}

static void in_threads()
{
    std::thread([] {
        thread_local std::vector<int> freed_with_thread(10);
        use(freed_with_thread.data());
        use(new std::string(99, 'x'));
    }).join();
}

int main(int argc, char **argv)
{
#define ROW(name)                                                                                  \
    {                                                                                              \
#name, name                                                                                \
    }
    static const scenario all[] = {ROW(vector),        ROW(shared_cycle),   ROW(thrown),
                                   ROW(reachable_map), ROW(inside_objects), ROW(empty_array),
                                   ROW(in_threads)};
    return run_scenario(all, sizeof all / sizeof *all, argv[argc - 1]);
}

// Allocates from functions of every shape that a symbol table or DWARF describes differently.
#include <cstdlib>
#include <functional>
#include <map>
#include <string>

#define INLINED inline __attribute__((always_inline))
#define APART __attribute__((noinline))

void *volatile kept;

namespace shop
{
namespace stock
{
struct Shelf {
    INLINED void fill(size_t size)
    {
        kept = malloc(size);
    }
    APART void refill(size_t size, const char *label)
    {
        fill(size + *label);
    }
};

template <typename Item> APART Item *make(Item count)
{
    kept = malloc(count);
    return static_cast<Item *>(kept);
}

namespace
{
INLINED void hidden(size_t size)
{
    kept = malloc(size);
}
} // namespace
} // namespace stock

// Inlined at one call, and a function of its own at another.
static INLINED void both_ways(size_t size)
{
    kept = malloc(size);
}

APART void visit(const std::function<void(int)> &action)
{
    action(1006);
    kept = nullptr;
}
} // namespace shop

int main(int count, char **)
{
    shop::stock::Shelf().refill(1000 + count, "");
    shop::stock::make<long>(1001 + count);
    shop::stock::hidden(1003);
    shop::both_ways(1004);
    void (*volatile pointer)(size_t) = shop::both_ways;
    pointer(1005);
    auto apart = [](int size) APART { kept = malloc(size); };
    shop::visit(apart);
    std::map<std::string, std::string> table;
    table[std::string(40, 'k')].append(100, 'v');
}

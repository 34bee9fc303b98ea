// Its stacks have names that reports shorten, and functions that they fold or collapse.
#include <vector>

namespace shop
{

template <typename Item> struct Shelf {
    std::vector<Item> items;

    __attribute__((noinline)) void add(const Item &item, unsigned short copies)
    {
        while (copies-- > 0)
            items.push_back(item);
    }
};

Shelf<long> numbers;
Shelf<char> letters;
volatile int visits;

void ascend(int depth);

__attribute__((noinline)) void descend(int depth)
{
    if (depth > 0)
        ascend(depth);
    else
        numbers.add(1, 1000);
    visits = visits + 1;
}

__attribute__((noinline)) void ascend(int depth)
{
    descend(depth - 1);
    visits = visits + 1;
}

} // namespace shop

int main()
{
    for (volatile int depth = 0; depth < 4; depth = depth + 1)
        shop::descend(depth);
    shop::letters.add('a', 300);
}

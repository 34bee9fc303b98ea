// Uses operator new. With OWN, that is the program's, and puts a header before malloc's block.
#include <cstdlib>
#include <new>

#ifdef OWN
__attribute__((noinline)) void *operator new(std::size_t size)
{
    return static_cast<char *>(std::malloc(size + 16)) + 16;
}

__attribute__((noinline)) void operator delete(void *block) noexcept
{
    std::free(static_cast<char *>(block) - 16);
}

void operator delete(void *block, std::size_t) noexcept
{
    operator delete(block);
}
#endif

struct Node {
    char bytes[100];
};

Node *volatile last;

__attribute__((noinline)) static void keep()
{
    for (int i = 0; i < 10; i++)
        last = new Node;
}

__attribute__((noinline)) static void churn()
{
    for (int i = 0; i < 300; i++)
        delete (last = new Node);
}

int main()
{
    keep();
    churn();
#ifndef OWN
    try {
        last = static_cast<Node *>(operator new (std::size_t{1} << 62));
        return 1;
    } catch (const std::bad_alloc &) {
        keep();
    }
#endif
    return 0;
}

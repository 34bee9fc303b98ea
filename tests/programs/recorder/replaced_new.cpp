// Replaces the plain operators, which the runtime's array and nothrow forms must then call. Each
// block gets a header, so a call that went past these would corrupt the heap.
#include <cstdlib>
#include <new>

enum { HEADER = 16 };

void *operator new(size_t size)
{
    char *block = static_cast<char *>(malloc(HEADER + size));
    if (!block)
        throw std::bad_alloc();
    return block + HEADER;
}

void operator delete(void *block) noexcept
{
    if (block)
        free(static_cast<char *>(block) - HEADER);
}

void operator delete(void *block, size_t) noexcept
{
    operator delete(block);
}

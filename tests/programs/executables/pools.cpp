// Allocators that are classes, for --allocator to name.
#include "apart.h"

#include <cstddef>

namespace app
{
template <typename T> class Pool
{
  public:
    APART T *get(size_t count)
    {
        if (count > 100)
            throw count;
        used += count;
        return items + used - count;
    }
    APART void put(T *item)
    {
        last = item;
    }
    APART void clear()
    {
        used = 0;
    }

  private:
    T items[1000], *last;
    size_t used;
};

static char bytes[1000], *next = bytes;

APART void *take(size_t size)
{
    return (next += size) - size;
}

APART void *either(size_t size)
{
    return take(size + 1);
}

APART void *either(size_t size, int spare)
{
    return take(size + spare);
}
} // namespace app

static app::Pool<int> kept, cleared;

static APART int survive(long a, long b)
{
    try {
        kept.get(101);
    } catch (size_t) {
        return a + b == 3 ? 0 : 1;
    }
    return 1;
}

int main() // NOLINT(bugprone-exception-escape): these counts are small
{
    kept.put(kept.get(1));
    cleared.get(20);
    int status = survive(1, 2);
    kept.get(3);
    cleared.clear();
    app::take(500);
    return status;
}

// Exits with the size that the C++ runtime asks of libc for 16 bytes aligned to 64.
#include <new>
#include <unistd.h>

extern "C" void *aligned_alloc(size_t, size_t size) noexcept
{
    _exit((int)size);
}

extern "C" int posix_memalign(void **, size_t, size_t size) noexcept
{
    _exit((int)size);
}

int main()
{
    void *volatile block = operator new(16, std::align_val_t(64));
    return !block;
}

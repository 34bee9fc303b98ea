// The operators, whose sizes differ from what the runtime asks of malloc.
#include <cstdint>
#include <new>
#include <string>

struct alignas(64) Aligned {
    char bytes[100];
};

static void *volatile kept;
static volatile std::size_t none, too_much = SIZE_MAX / 4;

int main()
{
    delete static_cast<Aligned *>(kept = new Aligned);
    delete[] static_cast<char *>(kept = new char[none]);
    operator delete(kept = operator new(70, std::align_val_t(32)), std::align_val_t(32));
    kept = new std::string(1000, 'x');
    try {
        kept = new char[too_much];
    } catch (const std::bad_alloc &) {
        kept = new char[55];
    }
}

/* Has mimalloc's names and its split into fast and slow paths, since Debian has no archive of it.
 * With LOOPS, mi_free cannot be patched. With INLINED, a function of the program has a fast path.
 */
#include <stddef.h>
#include <sys/mman.h>

static char *next, *end;

__attribute__((noinline)) void *_mi_malloc_generic(size_t size)
{
    size_t room = size + (1 << 20);
    char *block = mmap(NULL, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    next = block + size;
    end = block + room;
    return block;
}

static inline __attribute__((always_inline)) void *take(size_t size)
{
    size = (size + 15) & -16UL;
    if (size > (size_t)(end - next))
        return _mi_malloc_generic(size);
    next += size;
    return next - size;
}

void *mi_malloc(size_t size)
{
    return take(size);
}

#ifdef INLINED
void *make_node(void)
{
    return take(48);
}
#endif

volatile unsigned long mi_frees;

#if !defined(LOOPS)
void mi_free(void *block)
{
    mi_frees += block != NULL;
}
#elif defined(__x86_64__)
__asm__(".globl mi_free\n.type mi_free, @function\n"
        "mi_free: shr %rdi\njnz mi_free\nret\n.size mi_free, . - mi_free");
#else
__asm__(".globl mi_free\n.type mi_free, @function\n"
        "mi_free: lsr x0, x0, 1\ncbnz x0, mi_free\nret\n.size mi_free, . - mi_free");
#endif

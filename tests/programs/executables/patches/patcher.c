/* Patches its own functions with the recorder's code, by the plans in a file, and runs shapes.c.
 * Each hook notes that it was reached, and goes on to the trampoline. */
#include "recorder/patch/patch.c" // NOLINT(bugprone-suspicious-include)

#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

#define MOST 4096
#define TEXT(number) #number
#define REPEAT(times) ".rept " TEXT(times) "\n"

enum { WITNESS_SIZE = 32 };

void run_shapes(void);

__attribute__((visibility("hidden"))) uint64_t reached[MOST];
__attribute__((visibility("hidden"))) void *originals[MOST];
extern __attribute__((visibility("hidden"))) char witness_hooks[];

/* They change no flag, and no register that a caller may rely on. */
__asm__(".text\n.balign 32\nwitness_hooks:\n.set .Lplace, 0\n" REPEAT(MOST)
#ifdef __x86_64__
            "movb $1, reached+.Lplace(%rip)\n"
            "jmp *originals+.Lplace(%rip)\n"
#else
            "adrp x16, reached+.Lplace\n"
            "str x16, [x16, :lo12:reached+.Lplace]\n"
            "adrp x16, originals+.Lplace\n"
            "ldr x16, [x16, :lo12:originals+.Lplace]\n"
            "br x16\n"
#endif
            ".balign 32\n.set .Lplace, .Lplace+8\n.endr\n");

size_t os_page_size(void)
{
    return getauxval(AT_PAGESZ);
}

size_t os_round_to_pages(size_t size)
{
    return (size + os_page_size() - 1) & -os_page_size();
}

const Elf64_Phdr *loaded_header_at(const struct loaded_module *module, uintptr_t address)
{
    for (const Elf64_Phdr *at = module->headers; at < module->headers + module->header_count; at++)
        if (at->p_type == PT_LOAD && address - module->bias - at->p_vaddr < at->p_memsz)
            return at;
    return NULL;
}

int main(int count, char **arguments)
{
    static struct plan_patch plans[MOST];
    static struct patch patches[MOST];
    uintptr_t start = (uintptr_t)&__ehdr_start;
    struct loaded_module module = {.bias = __ehdr_start.e_type == ET_DYN ? start : 0,
                                   .headers = (const Elf64_Phdr *)(start + __ehdr_start.e_phoff),
                                   .header_count = __ehdr_start.e_phnum,
                                   .range.start = start};
    size_t planned = 0, hits = 0;
    if (count > 1) {
        FILE *file = fopen(arguments[1], "rb");
        planned = fread(plans, sizeof *plans, MOST, file);
        fclose(file);
        for (size_t i = 0; i < planned; i++)
            patches[i] =
                (struct patch){.plan = &plans[i], .hook = witness_hooks + i * WITNESS_SIZE};
        struct range island;
        if (planned == MOST || patches_prepare(&module, patches, planned, &island) != PATCH_DONE)
            return 2;
        for (size_t i = 0; i < planned; i++)
            originals[i] = patches[i].original;
        if (patches_commit(&module, patches, planned) != PATCH_DONE)
            return 3;
    }
    run_shapes();
    for (size_t i = 0; i < planned; i++)
        hits += reached[i] != 0;
    fprintf(stderr, "%zu\n", hits);
    return 0;
}

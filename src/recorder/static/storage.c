#include "recorder/static/storage.h"

#include "boot.h"
#include "recorder/static/host.h"
#include "recorder/support/os.h"

#include <string.h>

enum { LEAST_ALIGNMENT = 16, WORD = sizeof(uintptr_t) };
enum { TAG_PACKED_SIZE = 35, TAG_PACKED = 36 }; /* DT_RELRSZ and DT_RELR, which are new. */

static uintptr_t round_up(uintptr_t number, uintptr_t alignment)
{
    return (number + alignment - 1) & -alignment;
}

static char *create_memory(size_t size)
{
    long memory =
        os_call(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return os_failed(memory) ? NULL : (char *)memory;
}

/* A copy of the variables' first values. */
struct image {
    const Elf64_Phdr *original;
    char *bytes;
};

/* `addend` is NULL if the word itself holds that. */
static void relocate(struct image image, uint64_t address, const int64_t *addend)
{
    uint64_t place = address - image.original->p_vaddr, word;
    if (place >= image.original->p_filesz)
        return;
    memcpy(&word, addend ? (const void *)addend : image.bytes + place, sizeof word);
    word += host.bias;
    memcpy(image.bytes + place, &word, sizeof word);
}

/* An even entry is an address, and an odd one has a bit for each of the next words. */
static void relocate_packed(struct image image, const uint64_t *entries, size_t count)
{
    uint64_t next = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_bitmap = entries[i] & 1;
        next = is_bitmap ? next : entries[i];
        for (uint64_t bits = is_bitmap ? entries[i] >> 1 : 1; bits; bits &= bits - 1)
            relocate(image, next + (uint64_t)__builtin_ctzll(bits) * WORD, NULL);
        next += is_bitmap ? 63 * WORD : WORD;
    }
}

/* A PIE will relocate itself, but not this copy. */
static void relocate_all(struct image image)
{
    const Elf64_Phdr *header = host_header(PT_DYNAMIC);
    if (!header)
        return;
    const Elf64_Dyn *tags = (const Elf64_Dyn *)(host.bias + header->p_vaddr);
    const Elf64_Rela *entry = (const Elf64_Rela *)(host.bias + host_tag(tags, DT_RELA));
    for (size_t count = host_tag(tags, DT_RELASZ) / sizeof *entry; count--; entry++)
        if (ELF64_R_TYPE(entry->r_info) == ARCH_RELOCATE_RELATIVE)
            relocate(image, entry->r_offset, &entry->r_addend);
    relocate_packed(image, (const uint64_t *)(host.bias + host_tag(tags, TAG_PACKED)),
                    host_tag(tags, TAG_PACKED_SIZE) / WORD);
}

/* The variables count back from the thread pointer, so the new ones come first. The first value's
 * place within the alignment is part of the layout. */
static bool grow_downwards(Elf64_Phdr *tls, size_t size, intptr_t *offset)
{
    uintptr_t alignment = tls->p_align > LEAST_ALIGNMENT ? tls->p_align : LEAST_ALIGNMENT;
    uintptr_t depth = round_up(tls->p_vaddr + tls->p_memsz, tls->p_align) - tls->p_vaddr;
    uintptr_t own_depth = round_up(depth + size, LEAST_ALIGNMENT);
    uintptr_t extra = round_up(own_depth - depth, alignment);
    char *memory = create_memory(2 * alignment + extra + tls->p_filesz + WORD);
    if (!memory)
        return false;
    char *start = (char *)round_up((uintptr_t)memory, alignment) + tls->p_vaddr % alignment;
    memcpy(start + extra, (const void *)(host.bias + tls->p_vaddr), tls->p_filesz);
    relocate_all((struct image){tls, start + extra});
    tls->p_vaddr = (uintptr_t)start - host.bias;
    tls->p_filesz += extra;
    tls->p_memsz += extra;
    host.tls_offset = -(intptr_t)depth;
    host.storage_start = *offset = -(intptr_t)own_depth;
    return true;
}

static bool grow_upwards(Elf64_Phdr *tls, size_t size, intptr_t *offset)
{
    uintptr_t start = ARCH_TLS_GAP + ((tls->p_vaddr - ARCH_TLS_GAP) & (tls->p_align - 1));
    uintptr_t own_start = round_up(start + tls->p_memsz, LEAST_ALIGNMENT);
    tls->p_memsz = own_start + size - start;
    host.tls_offset = (intptr_t)start;
    host.storage_end = (intptr_t)(own_start + size);
    *offset = (intptr_t)own_start;
    return true;
}

/* libc finds the headers through the auxiliary vector, and its own base through PT_PHDR. */
static bool add_header(const Elf64_Phdr *added)
{
    size_t count = *host_auxiliary(AT_PHNUM);
    Elf64_Phdr *headers = (Elf64_Phdr *)create_memory((count + 1) * sizeof *headers);
    if (!headers)
        return false;
    memcpy(headers, (const void *)*host_auxiliary(AT_PHDR), count * sizeof *headers);
    headers[count] = *added;
    *host_auxiliary(AT_PHDR) = (uintptr_t)headers;
    *host_auxiliary(AT_PHNUM) = count + 1;
    Elf64_Phdr *own = host_header(PT_PHDR);
    if (own)
        own->p_vaddr = (uintptr_t)headers - host.bias;
    return true;
}

bool storage_enlarge(intptr_t *offset)
{
    const Elf64_Phdr *own = host_guest_header(PT_TLS);
    Elf64_Phdr *present = host_header(PT_TLS);
    Elf64_Phdr tls = present ? *present : (Elf64_Phdr){PT_TLS, PF_R, .p_align = LEAST_ALIGNMENT};
    tls.p_align += !tls.p_align;
    if (own->p_filesz || own->p_align > LEAST_ALIGNMENT ||
        !(ARCH_TLS_IS_BELOW ? grow_downwards : grow_upwards)(&tls, own->p_memsz, offset))
        return false;
    return present ? host_write(present, &tls, sizeof tls) : add_header(&tls);
}

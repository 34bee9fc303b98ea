#include "plan/variables/storage_place.h"

#include <gelf.h>
#include <glib.h>

enum { AARCH64_CONTROL_BLOCK = 16 };

static enum storage_model model_of(uint64_t relocation)
{
    switch (relocation) {
    case R_X86_64_TPOFF64:
    case R_AARCH64_TLS_TPREL:
        return STORAGE_OFFSET;
    case R_X86_64_DTPMOD64:
    case R_AARCH64_TLS_DTPMOD:
        return STORAGE_MODULE;
    case R_X86_64_TLSDESC:
    case R_AARCH64_TLSDESC:
        return STORAGE_DESCRIPTOR;
    default:
        return STORAGE_UNKNOWN;
    }
}

/* A relocation with no symbol is of the module's own storage. An offset is best, since the vector
 * may lack a module whose code never asks for it there. */
static void search_relocations(Elf_Scn *section, struct storage_place *place)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Rela row;
    for (int i = 0; place->model != STORAGE_OFFSET && gelf_getrela(data, i, &row); i++) {
        enum storage_model model = model_of(GELF_R_TYPE(row.r_info));
        if (model && !GELF_R_SYM(row.r_info))
            *place = (struct storage_place){model, row.r_offset, row.r_addend, place->size,
                                            place->is_above};
    }
}

static bool is_flagged_as_executable(Elf_Scn *dynamic)
{
    Elf_Data *data = elf_getdata(dynamic, NULL);
    GElf_Dyn row;
    for (int i = 0; gelf_getdyn(data, i, &row); i++)
        if (row.d_tag == DT_DEBUG || (row.d_tag == DT_FLAGS_1 && row.d_un.d_val & DF_1_PIE))
            return true;
    return false;
}

/* The storage lies below the thread pointer on x86-64, and above it on AArch64. */
static int64_t fixed_offset(const GElf_Ehdr *header, const GElf_Phdr *storage)
{
    uint64_t mask = MAX(storage->p_align, 1) - 1;
    if (header->e_machine == EM_AARCH64)
        return (int64_t)(AARCH64_CONTROL_BLOCK +
                         ((storage->p_vaddr - AARCH64_CONTROL_BLOCK) & mask));
    return (int64_t) - (storage->p_memsz + (-(storage->p_vaddr + storage->p_memsz) & mask));
}

struct storage_place storage_place_find(Elf *elf)
{
    GElf_Ehdr header;
    GElf_Phdr storage = {0};
    int index = 0;
    while (storage.p_type != PT_TLS)
        if (!gelf_getphdr(elf, index++, &storage))
            return (struct storage_place){0};
    if (!gelf_getehdr(elf, &header))
        return (struct storage_place){0};
    struct storage_place place = {.size = storage.p_memsz,
                                  .is_above = header.e_machine == EM_AARCH64};
    bool is_executable = header.e_type == ET_EXEC;
    GElf_Shdr description;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &description);)
        if (description.sh_type == SHT_RELA && description.sh_flags & SHF_ALLOC)
            search_relocations(section, &place);
        else if (description.sh_type == SHT_DYNAMIC)
            is_executable |= is_flagged_as_executable(section);
    return is_executable ? (struct storage_place){STORAGE_FIXED, 0, fixed_offset(&header, &storage),
                                                  place.size, place.is_above}
                         : place;
}

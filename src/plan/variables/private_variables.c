#include "plan/variables/private_variables.h"

#include "plan/code/functions.h"
#include "plan/variables/ranges.h"
#include "plan/variables/references.h"

#include <gelf.h>
#include <string.h>

struct search {
    const GArray *variables;
    GArray *candidates; /* The variables that the part refers to, and nothing else is known to. */
};

static bool is_variable(void *context, uint64_t address)
{
    return plan_ranges_find(((struct search *)context)->variables, address) != NULL;
}

static void add_candidate(void *context, uint64_t address)
{
    struct search *search = context;
    const struct plan_range *variable = plan_ranges_find(search->variables, address);
    if (variable)
        g_array_append_vals(search->candidates, variable, 1);
}

static bool is_candidate(void *context, uint64_t address)
{
    return plan_ranges_find(((struct search *)context)->candidates, address) != NULL;
}

static void drop_candidate(void *context, uint64_t address)
{
    GArray *candidates = ((struct search *)context)->candidates;
    const struct plan_range *found = plan_ranges_find(candidates, address);
    if (found)
        g_array_remove_index(candidates, (guint)(found - (struct plan_range *)candidates->data));
}

/* Visits the functions that are in `part`, or all the others. */
static void visit_code(const struct reference_search *references, const GArray *part, bool inside)
{
    size_t count = 0;
    const struct function *functions = module_code_functions(references->code, &count);
    for (size_t i = 0; i < count; i++)
        if ((plan_ranges_find(part, functions[i].start) != NULL) == inside)
            references_visit(references, &functions[i]);
}

/* Any code can follow a pointer that the linker has stored, unless that lies in a candidate. */
static void drop_pointed_to(struct search *search, uint64_t where, uint64_t target)
{
    if (!is_candidate(search, where))
        drop_candidate(search, target);
}

static void drop_those_in_data(struct search *search, Elf_Scn *section, bool is_fixed)
{
    GElf_Shdr header;
    Elf_Data *data = gelf_getshdr(section, &header) && header.sh_flags & SHF_ALLOC
                         ? elf_getdata(section, NULL)
                         : NULL;
    if (!data || !data->d_buf || header.sh_flags & SHF_EXECINSTR)
        return;
    GElf_Sym symbol;
    for (int i = 0; header.sh_type == SHT_DYNSYM && gelf_getsym(data, i, &symbol); i++)
        drop_candidate(search, symbol.st_value);
    GElf_Rela relocation;
    for (int i = 0; header.sh_type == SHT_RELA && gelf_getrela(data, i, &relocation); i++)
        drop_pointed_to(search, relocation.r_offset, (uint64_t)relocation.r_addend);
    /* Packed relocations leave their addends in place. */
    bool has_addresses =
        header.sh_type == SHT_PROGBITS && (is_fixed || header.sh_flags & SHF_WRITE);
    for (uint64_t at = -header.sh_addr % sizeof at, word;
         has_addresses && at + sizeof word <= data->d_size; at += sizeof word) {
        memcpy(&word, (const char *)data->d_buf + at, sizeof word);
        drop_pointed_to(search, header.sh_addr + at, word);
    }
}

void private_variables_find(struct module_code *code, const GArray *part, const GArray *variables,
                            GArray *found)
{
    g_autoptr(GArray) candidates = plan_ranges_create();
    struct search search = {variables, candidates};
    Elf *elf = code->files.binary->elf;
    bool is_fixed = elf64_getehdr(elf)->e_type == ET_EXEC;
    visit_code(&(struct reference_search){code, is_fixed, is_variable, add_candidate, &search},
               part, true);
    plan_ranges_sort(candidates);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        drop_those_in_data(&search, section, is_fixed);
    visit_code(&(struct reference_search){code, is_fixed, is_candidate, drop_candidate, &search},
               part, false);
    g_array_append_vals(found, candidates->data, candidates->len);
}

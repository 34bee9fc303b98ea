/* Compiles and applies arbitrary call frame information. */
#include "recorder/unwind/cfi_step.h"
#include "recorder/unwind/rule.h"

#include <stdlib.h>

static struct cfi_machine machine;

static bool read_anything(void *context, uintptr_t address, uintptr_t *value)
{
    (void)context;
    *value = address * 3;
    return address % 64 != 8;
}

static void exercise(const uint8_t *bytes, size_t size, uintptr_t offset)
{
    struct cfi_table table =
        cfi_table_of_header((uintptr_t)bytes, (uintptr_t)bytes, (uintptr_t)bytes + size);
    struct rule rule = rule_compile(&machine, &table, table.start + offset);
    /* The fast unwinder relies on these to make progress and to read whole words. */
    if (rule.kind == RULE_FROM_SP && (rule.cfa_offset <= 0 || !rule.return_word))
        abort();
    if (rule.kind <= RULE_GUESSED && rule.kind != RULE_ROOT && rule.cfa_offset % 8)
        abort();
    struct cfi_registers registers = {0};
    if (rule.kind != RULE_GUESSED)
        cfi_step(&machine, (struct cfi_memory){read_anything, NULL}, &registers);
}

/* Chance alone would seldom get past the header, so the input also serves as the instructions of
 * an entry that is otherwise sound. */
static void exercise_as_instructions(const uint8_t *data, size_t size)
{
    struct __attribute__((packed)) {
        uint8_t header[4];
        int32_t section, count, function, entry;
        uint32_t cie_length, cie_id;
        uint8_t cie[16];
        uint32_t fde_length, cie_distance, function_start, function_size;
        uint8_t augmentation_size;
    } prefix = {
        .header = {1, 0x1b, 0x03, 0x3b},
        .count = 1,
        .entry = 44,
        .cie_length = 20,
        .cie = {1, 'z', 'R', 0, 1, 0x78, ARCH_REGISTERS - 1, 1, 0x1b, 0x0c, ARCH_SP, 8,
                0x80 + ARCH_REGISTERS - 1, 1},
        .fde_length = 13 + size,
        .cie_distance = 28,
        .function_start = -52,
        .function_size = 1000,
    };
    uint8_t *bytes = malloc(sizeof prefix + size);
    memcpy(bytes, &prefix, sizeof prefix);
    memcpy(bytes + sizeof prefix, data, size);
    exercise(bytes, sizeof prefix + size, 100);
    if (machine.entry.function_start != (uintptr_t)bytes)
        abort();
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    exercise(data, size, 100);
    exercise_as_instructions(data, size);
    return 0;
}

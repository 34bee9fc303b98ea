/* Whatever the .heap reader accepts must be written and read again without change.
 *
 * Inputs are whole files. Random changes would rarely get past the checksums, so the mutator
 * unpacks one section, changes that and packs it again.
 */
#include "base/cleanup.h"
#include "formats/heap/container.h"
#include "formats/heap/file.h"

#include <stdlib.h>
#include <string.h>

enum { RAW_MUTATION_ONE_IN = 8, ROOM_TO_GROW = 64 };

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

static bool mutate_section(struct heap_section *section, bool may_grow)
{
    g_autoptr(GBytes) content = heap_decompress(section->stored);
    if (!content)
        return false;
    size_t size = g_bytes_get_size(content);
    /* Keeping the size keeps the columns' lengths right more often. */
    size_t capacity = size + (may_grow || !size ? ROOM_TO_GROW : 0);
    g_autofree uint8_t *bytes = g_malloc0(capacity);
    if (size)
        memcpy(bytes, g_bytes_get_data(content, NULL), size);
    size = LLVMFuzzerMutate(bytes, size, capacity);
    g_bytes_unref(section->stored);
    section->stored = heap_compress(bytes, size);
    return true;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct error error;
    g_autoptr(GBytes) input = g_bytes_new(data, size);
    g_autoptr(GArray) sections = heap_container_split(input, "input", &error);
    if (!sections || !sections->len || g_rand_int(random) % RAW_MUTATION_ONE_IN == 0)
        return LLVMFuzzerMutate(data, size, max_size);

    guint index = g_rand_int(random) % sections->len;
    if (!mutate_section(&g_array_index(sections, struct heap_section, index),
                        g_rand_boolean(random)))
        return LLVMFuzzerMutate(data, size, max_size);
    g_autoptr(GBytes) file = heap_container_join(sections);
    if (g_bytes_get_size(file) > max_size)
        return LLVMFuzzerMutate(data, size, max_size);
    memcpy(data, g_bytes_get_data(file, NULL), g_bytes_get_size(file));
    return g_bytes_get_size(file);
}

/* Returns NULL if the reader refuses the bytes. */
static GBytes *rewrite(const uint8_t *data, size_t size)
{
    CLEANUP(profile_deinit) struct profile profile = {0};
    profile_init(&profile);
    struct error error;
    g_autoptr(GBytes) input = g_bytes_new(data, size);
    if (!heap_file_parse(&profile, input, "input", &error))
        return NULL;
    GBytes *file = heap_file_encode(&profile, "output", &error);
    if (!file)
        g_error("%s", error.message);
    return file;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) first = rewrite(data, size);
    if (!first)
        return 0;
    g_autoptr(GBytes) second = rewrite(g_bytes_get_data(first, NULL), g_bytes_get_size(first));
    if (!second || !g_bytes_equal(first, second))
        abort();
    return 0;
}

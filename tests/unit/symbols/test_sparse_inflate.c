#include "symbols/units/sparse_inflate.h"

#include <glib/gstdio.h>
#include <libdeflate.h>
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

enum { SIZE = 2 << 20, READS = 40 };

static uint8_t original[SIZE];

/* Returns a file of `original`, compressed. */
static GMappedFile *pack(GRand *random)
{
    for (size_t i = 0; i < SIZE; i++)
        original[i] = i % 64 && i > 30000 ? original[i - 30000] : g_rand_int(random);
    g_autofree uint8_t *packed = g_malloc(SIZE);
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(1);
    size_t size = libdeflate_zlib_compress(compressor, original, SIZE, packed, SIZE);
    libdeflate_free_compressor(compressor);
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp(NULL, &path, NULL);
    assert_int_equal(write(fd, packed, size), size);
    GMappedFile *file = g_mapped_file_new_from_fd(fd, FALSE, NULL);
    close(fd);
    g_unlink(path);
    return file;
}

static struct sparse_inflate *open_first(GMappedFile *file, size_t packed_size)
{
    const uint8_t *bytes = (const uint8_t *)g_mapped_file_get_contents(file);
    return sparse_inflate_create((struct reader){bytes, .size = packed_size}, SIZE);
}

static void assert_reads(struct sparse_inflate *sparse, size_t offset, size_t size)
{
    struct reader part = sparse_inflate_read(sparse, offset, size);
    assert_int_equal(reader_left(&part), size);
    assert_memory_equal(part.bytes, original + offset, size);
}

static void parts_come_in_any_order(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(27);
    g_autoptr(GMappedFile) file = pack(random);
    for (int longest = 10; longest < SIZE; longest *= 10) {
        struct sparse_inflate *sparse = open_first(file, g_mapped_file_get_length(file));
        for (int i = 0; i < READS; i++) {
            int size = g_rand_int_range(random, 1, longest);
            assert_reads(sparse, g_rand_int_range(random, 0, SIZE - size), size);
        }
        assert_reads(sparse, 0, SIZE);
        assert_true(sparse_inflate_read(sparse, SIZE - 1, 2).failed);
        assert_true(sparse_inflate_read(sparse, UINT64_MAX, 2).failed);
        sparse_inflate_destroy(sparse);
    }
}

static void a_stream_that_is_cut_short_gives_its_start(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(27);
    g_autoptr(GMappedFile) file = pack(random);
    struct sparse_inflate *sparse = open_first(file, g_mapped_file_get_length(file) / 2);
    assert_true(sparse_inflate_read(sparse, SIZE - 10, 10).failed);
    assert_true(sparse_inflate_read(sparse, 0, SIZE).failed);
    assert_reads(sparse, 1000, SIZE / 8);
    sparse_inflate_destroy(sparse);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_come_in_any_order),
        cmocka_unit_test(a_stream_that_is_cut_short_gives_its_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

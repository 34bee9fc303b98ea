#include "process/procfs/smaps_scan.h"

#include "supervisor/resident/page_window.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

/* Enough pages and runs for several requests. */
enum { PAGES = 3000, STRIPES = 3 };

static const struct smaps_area *area_at(const struct smaps *smaps, const char *start)
{
    for (uint32_t i = 0; i < smaps->areas->len; i++)
        if (smaps_area(smaps, i)->start == (uintptr_t)start)
            return smaps_area(smaps, i);
    fail_msg("no such area");
    return NULL;
}

static void scanning_finds_the_resident_pages_that_smaps_does(void **state)
{
    (void)state;
    size_t page = getpagesize(), size = PAGES * page;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    uint64_t written = 0, read = 0;
    for (size_t i = 0; i < PAGES; i++) {
        int choice = g_rand_int_range(random, 0, 3);
        if (choice == 1)
            memory[i * page] = 1;
        if (choice == 2)
            assert_int_equal(((volatile char *)memory)[i * page], 0);
        written += choice == 1;
        read += choice == 2;
    }
    size_t stripe = size / STRIPES;
    mprotect(memory + stripe, stripe, PROT_READ);

    struct address_space space;
    assert_true(address_space_open(&space, getpid(), &(struct error){{0}}));
    struct page_window pages = {&space, page, .windows_left = PAGES};
    assert_int_equal(page_window_present_bytes(&pages, (uintptr_t)memory, (uintptr_t)memory + size),
                     (written + read) * page);
    address_space_close(&space);

    struct smaps told, scanned;
    if (!smaps_scan_init(&scanned, getpid()))
        skip();
    assert_true(smaps_init_from_fd(&told, open("/proc/self/smaps", O_RDONLY)));
    uint64_t resident = 0;
    for (const char *start = memory; start < memory + size; start += stripe) {
        assert_int_equal(area_at(&scanned, start)->resident, area_at(&told, start)->resident);
        resident += area_at(&scanned, start)->resident;
    }
    assert_int_equal(resident, written * page);
    smaps_deinit(&told);
    smaps_deinit(&scanned);
    munmap(memory, size);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scanning_finds_the_resident_pages_that_smaps_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

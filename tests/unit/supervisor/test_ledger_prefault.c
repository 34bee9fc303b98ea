#include "supervisor/storage/ledger_prefault.h"
#include "supervisor/storage/populate.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

enum { KIB = 1 << 10, MIB = 1 << 20 };

struct scene {
    struct ledger_file file;
    struct ledger_prefault prefault;
};

static int set_up(void **state)
{
    struct scene *scene = *state = g_new0(struct scene, 1);
    int fd = memfd_create("ledger", MFD_CLOEXEC);
    struct ledger_header header = {.magic = LEDGER_MAGIC, .version = LEDGER_VERSION};
    assert_int_equal(write(fd, &header, sizeof header), sizeof header);
    assert_int_equal(ftruncate(fd, LEDGER_DEFAULT_CAPACITY), 0);
    ledger_file_init(&scene->file, fd);
    return 0;
}

static int tear_down(void **state)
{
    g_autofree struct scene *scene = *state;
    ledger_file_deinit(&scene->file);
    return close(scene->file.fd);
}

/* Returns the space that the file then takes. */
static uint64_t claim(struct scene *scene, uint64_t claimed)
{
    if (!populate(NULL, 0))
        skip();
    int fd = scene->file.fd;
    assert_int_equal(pwrite(fd, &claimed, 8, offsetof(struct ledger_header, claimed)), 8);
    ledger_prefault_extend(&scene->prefault, &scene->file);
    struct stat status;
    assert_int_equal(fstat(fd, &status), 0);
    return status.st_blocks * S_BLKSIZE;
}

static void a_ledger_that_grows_slowly_takes_no_more_space(void **state)
{
    uint64_t empty = claim(*state, 0);
    for (uint64_t claimed = 0; claimed < 4 * MIB; claimed += 32 * KIB)
        assert_int_equal(claim(*state, claimed), empty);
}

static void pages_are_made_ahead_and_what_they_hold_stays(void **state)
{
    struct scene *scene = *state;
    off_t racing = LEDGER_FIRST_CHUNK + MIB + 100;
    assert_int_equal(pwrite(scene->file.fd, "entry", 6, racing), 6);
    assert_in_range(claim(scene, MIB), 2 * MIB, 3 * MIB);
    char text[6];
    assert_int_equal(pread(scene->file.fd, text, 6, racing), 6);
    assert_string_equal(text, "entry");
}

static void a_wild_claim_takes_little(void **state)
{
    assert_in_range(claim(*state, UINT64_MAX - KIB), 0, MIB);
    assert_in_range(claim(*state, 0), 0, MIB);
    assert_in_range(claim(*state, LEDGER_DEFAULT_CAPACITY / 2), MIB, 17 * MIB);
}

static void it_stops_at_the_end_of_a_small_ledger(void **state)
{
    struct scene *scene = *state;
    assert_int_equal(ftruncate(scene->file.fd, 2 * MIB - 4 * KIB), 0);
    assert_in_range(claim(scene, MIB), MIB / 2, MIB + 64 * KIB);
    assert_int_equal(lseek(scene->file.fd, 0, SEEK_END), 2 * MIB - 4 * KIB);
}

#define SCENE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_ledger_that_grows_slowly_takes_no_more_space),
        SCENE_TEST(pages_are_made_ahead_and_what_they_hold_stays),
        SCENE_TEST(a_wild_claim_takes_little),
        SCENE_TEST(it_stops_at_the_end_of_a_small_ledger),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

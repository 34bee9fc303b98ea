#include "base/cleanup.h"
#include "base/copy.h"
#include "symbols/elf_file.h"
#include "symbols/symbolizer.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define CLONES " \"$PROGRAMS/clones.c\""
#define SHAPES " \"$PROGRAMS/shapes.cpp\""

/* Returns what the command printed. */
static char *output_of(const char *command)
{
    char *words[] = {"sh", "-ec", (char *)command, NULL};
    char *output = NULL;
    int status = -1;
    g_spawn_sync(NULL, words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, NULL, &status, NULL);
    if (status != 0)
        fail_msg("failed: %s", command);
    return output;
}

static void shell(const char *command)
{
    g_free(output_of(command));
}

static int enter_scratch(void **state)
{
    g_setenv("PROGRAMS", TESTS_DIR "/programs/symbols", TRUE);
    g_unsetenv("DEBUGINFOD_URLS");
    *state = g_dir_make_tmp("heapledger-test-XXXXXX", NULL);
    return *state ? g_chdir(*state) : -1;
}

static int remove_scratch(void **state)
{
    g_autofree char *folder = *state;
    g_setenv("SCRATCH", folder, TRUE);
    shell("rm -r \"$SCRATCH\"");
    return 0;
}

/* One module, with a frame after every byte of the code of the file "program". */
static struct profile whole_program(void)
{
    CLEANUP(elf_file_release) struct elf_file *file = elf_file_open("program");
    struct profile profile;
    profile_init(&profile);
    struct module module = {.path = "program",
                            .build_id = profile_intern(&profile, file->build_id)};
    struct module_id id = profile_add_module(&profile, module);
    const Elf64_Shdr *text = elf64_getshdr(elf_section_named(file->elf, ".text"));
    for (uint64_t i = 1; i <= text->sh_size; i++)
        profile_add_frame(&profile, (struct frame){.module = id, .address = text->sh_addr + i});
    return profile;
}

static enum module_symbols resolve(struct profile *profile)
{
    struct symbolizer *symbolizer = symbolizer_create(&(struct symbolizer_options){0});
    symbolizer_resolve(symbolizer, profile);
    symbolizer_destroy(symbolizer);
    return profile_module(profile, (struct module_id){1})->symbols;
}

/* Each frame as a line of " FILE:LINE" or " FUNCTION" words, for what is known. */
static char *describe(const struct profile *profile, bool functions)
{
    GString *text = g_string_new(NULL);
    for (struct frame_id id = {1}; id.index < profile->frames->len; id.index++) {
        const struct frame *frame = profile_frame(profile, id);
        for (uint32_t i = 0; i < frame->location_count; i++) {
            const struct location *place = profile_location(profile, frame->first_location + i);
            if (functions && place->function)
                g_string_append_printf(text, " %s", place->function);
            else if (!functions && place->line)
                g_string_append_printf(text, " %s:%u", basename(place->file), place->line);
        }
        g_string_append_c(text, '\n');
    }
    return g_string_free(text, FALSE);
}

static void write_addresses(const struct profile *profile)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (struct frame_id id = {1}; id.index < profile->frames->len; id.index++)
        g_string_append_printf(text, "0x%lx\n", profile_frame(profile, id)->address - 1);
    assert_true(g_file_set_contents("addresses", text->str, -1, NULL));
}

static void assert_same_lines(const char *found, const char *expected)
{
    g_auto(GStrv) ours = g_strsplit(found, "\n", -1);
    g_auto(GStrv) theirs = g_strsplit(expected, "\n", -1);
    assert_int_equal(g_strv_length(ours), g_strv_length(theirs));
    for (size_t i = 0; ours[i]; i++)
        if (strcmp(ours[i], theirs[i]) != 0)
            fail_msg("at .text+%#zx:%s instead of%s", i, ours[i], theirs[i]);
}

/* The oracle sees the program as built, and the symbolizer sees it after `change`. */
static void assert_lines_match_oracle(const char *build, const char *change)
{
    print_message("%s; %s\n", build, change);
    shell(build);
    CLEANUP(profile_deinit) struct profile profile = whole_program();
    write_addresses(&profile);
    /* A part that gcc split off and inlined back seems to be called from its own declaration. */
    g_autofree char *expected = output_of(
        "llvm-symbolizer --verbose --functions=short -e program <addresses | awk '"
        "NF == 0 { print \"\"; name = \"\" }"
        "/^[^ ]/ { inner = name; name = $0; start = 0 }"
        "/^  Filename:/ { sub(\".*/\", \"\"); file = $0 }"
        "/^  *Function start line:/ { start = $4 }"
        "/^  Line:/ && $2 > 0 && !(name == inner && $2 == start) { printf \" %s:%s\", file, $2 }'");
    assert_non_null(strstr(expected, ".c"));
    shell(change);
    assert_int_equal(resolve(&profile), SYMBOLS_LINES);
    g_autofree char *found = describe(&profile, false);
    assert_same_lines(found, expected);
}

static void c_lines_match_the_oracle(void **state)
{
    (void)state;
    const char *flags[] = {"gcc -gdwarf-2",
                           "gcc -gdwarf-4 -no-pie",
                           "gcc -gdwarf-5 $(gcc --help=common | grep -o -- -gdwarf64)",
                           "gcc -g -flto",
                           "gcc -gdwarf-4 -gsplit-dwarf",
                           "clang -gdwarf-4",
                           "clang -gdwarf-5"};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        g_autofree char *build = g_strconcat(flags[i], " -O2 -DSHORT -o program" CLONES, NULL);
        assert_lines_match_oracle(build, ":");
    }
}

static void cxx_lines_match_the_oracle(void **state)
{
    (void)state;
    assert_lines_match_oracle("g++ -O2 -g -flto -o program" SHAPES, ":");
    assert_lines_match_oracle(
        "clang++ -O2 -fPIE -g -gsplit-dwarf -c" SHAPES "; c++ -o program shapes.o", ":");
}

static void packed_lines_match_the_oracle(void **state)
{
    (void)state;
    const char *changes[] = {"objcopy --compress-debug-sections=zlib program",
                             "objcopy --compress-debug-sections=zlib-gnu program",
                             "cp program twin; dwz -m shared program twin",
                             ("cp program twin; dwz -m shared program twin;"
                              "objcopy --compress-debug-sections shared")};
    shell("g++ -O2 -g -o built" SHAPES);
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++)
        assert_lines_match_oracle("cp built program", changes[i]);
}

/* Units of 400 KiB lie before and after, so that .debug_info is inflated in parts. */
static void lines_of_a_large_packed_file_match_the_oracle(void **state)
{
    (void)state;
    shell("for name in a b c; do gcc -g -DNAME=$name -o $name.o -c \"$PROGRAMS/bulk.c\"; done");
    /* The units that -flto makes refer to others. */
    const char *flags[] = {"gcc -gdwarf-4", "gcc -gdwarf-5", "gcc -g -flto", "clang -g"};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        g_autofree char *build =
            g_strconcat(flags[i], " -O2 -DSHORT -o program a.o b.o" CLONES " c.o", NULL);
        assert_lines_match_oracle(build, "objcopy --compress-debug-sections=zlib program");
    }
}

static void zstd_lines_match_the_oracle(void **state)
{
    (void)state;
    g_autofree char *help = output_of("objcopy --help");
    if (strstr(help, "zstd"))
        assert_lines_match_oracle("gcc -O2 -g -DSHORT -o program" CLONES,
                                  "objcopy --compress-debug-sections=zstd program");
    else
        skip();
}

static char *describe_build(const char *build, bool functions)
{
    shell(build);
    CLEANUP(profile_deinit) struct profile profile = whole_program();
    resolve(&profile);
    return describe(&profile, functions);
}

static void discarded_code_does_not_show(void **state)
{
    (void)state;
#define COLLECTED "gcc -O1 -g -ffunction-sections -Wl,--gc-sections -o program" CLONES
    for (int functions = 0; functions < 2; functions++) {
        g_autofree char *with_little = describe_build(COLLECTED " -DSHORT", functions);
        g_autofree char *with_much = describe_build(COLLECTED, functions);
        assert_non_null(strstr(with_little, functions ? " inner outer cloned\n" : " clones.c:"));
        assert_same_lines(with_much, with_little);
    }
}

static void dwz_keeps_the_names(void **state)
{
    (void)state;
    g_autofree char *before = describe_build("g++ -O2 -g -o program" SHAPES, true);
    g_autofree char *after = describe_build("cp program twin; dwz -m shared program twin", true);
    assert_non_null(strstr(before, " shop::stock::(anonymous namespace)::hidden main\n"));
    assert_same_lines(after, before);

    shell("cp twin shared");
    CLEANUP(profile_deinit) struct profile profile = whole_program();
    assert_int_equal(resolve(&profile), SYMBOLS_FUNCTIONS);
}

/* An older llvm-dwp runs for ever on it. */
static bool packs_dwarf_5(void)
{
    g_autofree char *version =
        output_of("llvm-symbolizer --version | sed -n 's/.*LLVM version //p'");
    return strtol(version, NULL, 10) >= 13;
}

/* Three units, so that the ones that matter do not start their sections. */
static void split_units_are_read_from_each_place(void **state)
{
    (void)state;
    const struct {
        const char *compiler, *packer;
    } builds[] = {{"gcc -gdwarf-4", "dwp"},
                  {"gcc -gdwarf-5", "llvm-dwp"},
                  {"clang -gdwarf-4 -ffunction-sections", "llvm-dwp"},
                  {"clang -gdwarf-5", "llvm-dwp"}};
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        print_message("%s; %s\n", builds[i].compiler, builds[i].packer);
        g_setenv("COMPILER", builds[i].compiler, TRUE);
        g_setenv("PACKER", builds[i].packer, TRUE);
#define UNITS(flags)                                                                               \
    "rm -rf parts program.dwp; mkdir parts;"                                                       \
    "compile() { $COMPILER -O2 -fPIE -DSHORT -c " flags " \"$@\"; };"                              \
    "compile -Dmain=other -Dsplit=s -Dunused=u -Dkept=k -Dcounter=c -o parts/a.o" CLONES ";"       \
    "compile -o parts/b.o" CLONES "; compile -o parts/c.o \"$PROGRAMS/plugin.c\";"                 \
    "cc -o program parts/*.o"
        shell(UNITS(""));
        char *whole[2] = {describe_build(":", false), describe_build(":", true)};
        assert_non_null(strstr(whole[1], " inner outer cloned\n"));
        const char *changes[] = {UNITS("-gsplit-dwarf -fdebug-prefix-map=\"$PWD\"=elsewhere"),
                                 "$PACKER -o program.dwp parts/*.dwo; rm parts/*.dwo"};
        bool can_pack = !strstr(builds[i].compiler, "-gdwarf-5") || packs_dwarf_5();
        for (size_t change = 0; change < (can_pack ? 2 : 1); change++)
            for (int functions = 0; functions < 2; functions++) {
                g_autofree char *found =
                    describe_build(functions ? ":" : changes[change], functions);
                assert_same_lines(found, whole[functions]);
            }
        g_free(whole[0]);
        g_free(whole[1]);
    }
}

static void resolve_damaged(const char *path, const char *intact, size_t size, size_t start,
                            size_t end)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 100; round++) {
        g_autofree uint8_t *bytes = copy_of(intact, size);
        for (int i = 0; i <= round % 20; i++)
            bytes[start + g_rand_int(random) % (end - start)] = g_rand_int(random);
        assert_true(g_file_set_contents_full(path, (char *)bytes, (gssize)size,
                                             G_FILE_SET_CONTENTS_NONE, 0600, NULL));
        CLEANUP(profile_deinit) struct profile profile = whole_program();
        assert_int_equal(resolve(&profile), SYMBOLS_LINES);
    }
}

static void a_damaged_package_is_survived(void **state)
{
    (void)state;
    shell("clang -O2 -fPIE -g -gsplit-dwarf -DSHORT -c" CLONES "; cc -o program clones.o;"
          "llvm-dwp -o intact clones.dwo; rm clones.dwo");
    g_autofree char *intact = NULL;
    size_t size = 0;
    assert_true(g_file_get_contents("intact", &intact, &size, NULL));
    resolve_damaged("program.dwp", intact, size, 0, size);
}

static void code_outside_every_symbol_has_no_name(void **state)
{
    (void)state;
    g_autofree char *names = describe_build(
        "gcc -O2 -DSHORT -s -shared -fPIC -o program" CLONES "; nm -DS program >sizes", true);
    g_autofree char *size = output_of("awk '$4 == \"split\" { print $2 }' sizes");
    g_auto(GStrv) pieces = g_strsplit(names, " split\n", -1);
    assert_int_equal(g_strv_length(pieces) - 1, strtoul(size, NULL, 16));
    assert_null(strstr(names, "cloned"));
}

static void prepared_addresses_need_no_file(void **state)
{
    (void)state;
    g_autofree char *expected = describe_build("gcc -O2 -g -DSHORT -o program" CLONES, true);
    CLEANUP(profile_deinit) struct profile profile = whole_program();
    struct symbolizer *symbolizer = symbolizer_create(&(struct symbolizer_options){0});
    symbolizer_prepare(symbolizer, &profile, (struct frame_id){1}, 0);
    shell("rm program");
    symbolizer_resolve(symbolizer, &profile);
    symbolizer_destroy(symbolizer);
    g_autofree char *found = describe(&profile, true);
    assert_same_lines(found, expected);
}

static void damaged_debug_information_is_survived(void **state)
{
    (void)state;
    shell("gcc -O2 -g -DSHORT -o built" CLONES);
    CLEANUP(elf_file_release) struct elf_file *file = elf_file_open("built");
    size_t size = 0;
    const char *intact = elf_rawfile(file->elf, &size);
    size_t start = elf64_getshdr(elf_debug_section(file->elf, "aranges"))->sh_offset;
    size_t end = elf64_getshdr(elf_section_of_type(file->elf, SHT_SYMTAB))->sh_offset;
    resolve_damaged("program", intact, size, start, end);
}

static char *resolve_generated(enum module_symbols before, enum module_symbols after,
                               bool functions)
{
    CLEANUP(profile_deinit) struct profile profile = {0};
    profile_init(&profile);
    struct module module = {.path = "perf-1.map", .generated = true, .symbols = before};
    struct module_id id = profile_add_module(&profile, module);
    const uint64_t addresses[] = {0x3001, 0x1000, 0x1001, 0x1020, 0x1021, 0x2008, 0x1041};
    for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++)
        profile_add_frame(&profile, (struct frame){.module = id, .address = addresses[i]});
    assert_int_equal(resolve(&profile), after);
    return describe(&profile, functions);
}

static void generated_code_is_named_by_the_last_line_that_covers_it(void **state)
{
    (void)state;
    g_free(resolve_generated(SYMBOLS_UNTRIED, SYMBOLS_MISSING, true));
    assert_true(g_file_set_contents("perf-1.map",
                                    "\xef\xbb\xbf"
                                    "1000 40 old code\r\n\nA title\n"
                                    "0x1010 0x10 void Java.method()\n"
                                    "2000 10 JS:*grow /my app/a.js:7:14\n"
                                    "3000 1 JS:~ node:fs:3:1\n1040",
                                    -1, NULL));
    g_autofree char *names = resolve_generated(SYMBOLS_UNTRIED, SYMBOLS_FUNCTIONS, true);
    assert_string_equal(names,
                        " (anonymous)\n\n old code\n void Java.method()\n old code\n grow\n\n");
    g_autofree char *lines = resolve_generated(SYMBOLS_UNTRIED, SYMBOLS_FUNCTIONS, false);
    assert_string_equal(lines, " node:fs:3\n\n\n\n\n a.js:7\n\n");
    /* A map that turns up after the run is another process's. */
    g_free(resolve_generated(SYMBOLS_MISSING, SYMBOLS_MISSING, true));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(c_lines_match_the_oracle),
        cmocka_unit_test(cxx_lines_match_the_oracle),
        cmocka_unit_test(packed_lines_match_the_oracle),
        cmocka_unit_test(lines_of_a_large_packed_file_match_the_oracle),
        cmocka_unit_test(zstd_lines_match_the_oracle),
        cmocka_unit_test(discarded_code_does_not_show),
        cmocka_unit_test(dwz_keeps_the_names),
        cmocka_unit_test(split_units_are_read_from_each_place),
        cmocka_unit_test(a_damaged_package_is_survived),
        cmocka_unit_test(code_outside_every_symbol_has_no_name),
        cmocka_unit_test(prepared_addresses_need_no_file),
        cmocka_unit_test(damaged_debug_information_is_survived),
        cmocka_unit_test(generated_code_is_named_by_the_last_line_that_covers_it),
    };
    return cmocka_run_group_tests(tests, enter_scratch, remove_scratch);
}

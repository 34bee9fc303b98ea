"""The hooks keep up with the installed libc and allocators, and need no newer glibc than 2.28."""
import re

from support import harness, recorder_harness

LINK_ALL = "-Wl,--no-as-needed"
JEMALLOC = ("malloc calloc realloc free posix_memalign aligned_alloc memalign valloc pvalloc "
            "mallocx rallocx xallocx dallocx sdallocx free_sized free_aligned_sized "
            "malloc_usable_size")


class Exports(recorder_harness.TestCase):
    """A name that looks like an entry point needs a hook, or else a reason here."""
    SUSPECT = "alloc|free|new|delete|dup|align|expand|realpath|^_Z(n[wa]|d[la])"
    HARMLESS = [
        # They only ask or set something.
        r".*(_size|_stats|_stats_print|_new_mode|_alignment)(?<!free_size)", "(tc_)?[ns]allocx",
        "mi_register_deferred_free",
        # They make and end the allocator's own objects.
        r"mi_(t?heap|subproc|pprof_profiler)_(new|delete)(_in_arena|_qsbr|_ex)?",
        # Windows's, which no header declares here, or which always fail.
        "_aligned_malloc", "mi_wdupenv_s",
        # C++ internals.
        "_Z[^nd].*", "Malloc(Extension|Hook)_.*", "TCMalloc.*"]

    def functions_of(self, library):
        listing = self.execute("nm", "-D", "--defined-only", "--with-symbol-versions", library)
        return re.findall(r"^\w+ [TW] (\w+)(?:@@(?!GLIBC_PRIVATE).*)?$", listing.stdout, re.M)

    def assert_hooked(self, library, suspect, harmless, *flags):
        names = [name for name in self.functions_of(library)
                 if re.search(suspect, name) and not re.fullmatch("|".join(harmless), name)]
        self.assertGreater(len(names), 15)
        recording = self.trace(self.build("allocators.c", *flags), "unhooked", *names)
        self.assertEqual(recording.result.stdout.split(), [])

    def test_each_allocators_entry_points_are_hooked(self):
        for name in "jemalloc", "tcmalloc_minimal", "mimalloc":
            with self.subTest(name):
                library = self.library(f"lib{name}.so")
                self.assert_hooked(library, self.SUSPECT, self.HARMLESS, LINK_ALL, library)

    def test_all_three_allocators_are_hooked_at_once(self):
        libraries = [self.library(f"lib{name}.so")
                     for name in ("jemalloc", "tcmalloc_minimal", "mimalloc")]
        self.assert_hooked(libraries[-1], "^mi_.*(alloc|free)", self.HARMLESS, LINK_ALL, *libraries)

    def test_libcs_ways_to_allocate_and_to_start_a_program_are_hooked(self):
        self.assert_hooked(
            self.library("libc.so.6"),
            r"(^|_)((m|c|re|p?v|aligned_)alloc|memalign|free(_|$)|"
            r"f?exec|spawn|clone|s?brk|m(re|un)?map)",
            ["malloc_(info|stats|trim|usable_size)", "memalignment", "posix_spawn(attr|_file).*",
             "_IO_.*", "_?obstack_free", "pkey_free", "re_exec", "(xdr|authdes|_?_?res|__nss)_.*",
             "__clone", "__sbrk"])  # Names that no header declares.

    def test_a_jemalloc_with_a_prefix_is_recorded_beside_glibc(self):
        renames = [f"--redefine-sym={name}=je_{name}" for name in JEMALLOC.split()]
        self.execute("objcopy", *renames, self.library("libjemalloc_pic.a"), "prefixed.a")
        library = self.scratch / "libprefixed.so"
        self.execute("gcc", "-shared", "-Wl,-u,je_malloc", "prefixed.a", "-pthread", "-lm", "-ldl",
                     "-o", library)
        renames = [f"-D{name}=je_{name}" for name in JEMALLOC.split()]
        program = self.build("allocators.c", *renames, LINK_ALL, library)
        recording = self.trace(program, "jemalloc", "tiny_blocks", "large_heap")
        self.assert_sums(recording, {"jemalloc": 150, "tiny_blocks": 36000,
                                     "large_heap": 100 << 20})
        self.assertEqual(recording.whole["mapped"]["allocated"], 1 << 20)


class Loaders(recorder_harness.TestCase):
    def test_the_recorders_ask_nothing_that_glibc_2_28_lacks(self):
        for name in "heapledger", "mtrace", "mtraceall":
            listing = self.execute("readelf", "-dVW", harness.BUILD / f"lib/lib{name}.so").stdout
            self.assertNotIn("(RELR)", listing)
            for library in re.findall(r"\(NEEDED\).*\[(.*)\]", listing):
                self.assertRegex(library, r"^(libc\.so\.6|ld-linux.*)$")
            versions = re.findall(r"Name: (\S+) +Flags", listing.split("Version needs")[1])
            self.assertTrue(versions)
            for version in versions:
                self.assertRegex(version, r"^GLIBC_2\.(1?\d|2[0-8])(\.\d)?$", name)

    def test_libdl_and_libpthread_may_come_late(self):
        plugin = self.build_library("late_libraries.c", "-DPLUGIN", output="libnss_late.so.2")
        self.execute(self.CC, "-D_GNU_SOURCE", harness.PROGRAMS / "recorder/late_libraries.c",
                     "-o", "late")
        settings = {"LD_LIBRARY_PATH": str(plugin.parent)}
        recording = self.trace("./late", env=settings)
        self.assertEqual(recording.result.stdout, self.execute("./late", env=settings).stdout)
        self.assert_sums(recording, {"on_late_thread": 1234})
        self.assertIn("latecomer", recording.report("--by", "thread"))

    def test_calls_through_a_rewritten_plt_are_recorded(self):
        library = self.build_library("allocators.c", "-Wl,-z,now,-z,mark-plt", "-ljemalloc")
        self.execute(self.CC, library, LINK_ALL, "-ljemalloc", "-o", "marked")
        settings = {"GLIBC_TUNABLES": "glibc.cpu.plt_rewrite=1"}
        said = self.execute("./marked", "jemalloc", env={**settings, "LD_DEBUG": "bindings"}).stderr
        if "changing 'rallocx' PLT entry" not in said:
            self.skipTest("this system's loader or linker rewrites no PLT")
        self.assert_sums(self.trace("./marked", "jemalloc", env=settings), {"jemalloc": 150})

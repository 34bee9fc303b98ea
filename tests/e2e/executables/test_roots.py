"""Leaks, resident memory and notes around an allocator that lies inside the program."""
from scan import test_leak_graphs
from support import live
from support.harness import RECORDER, TestCase

MIB = 1 << 20
JEMALLOC = ("-l:libjemalloc_pic.a", "-lm", "-ldl")
TCMALLOC = ("-l:libtcmalloc_minimal.a", "-lstdc++", "-lm")
PUBLIC_NAMES = """malloc calloc realloc free posix_memalign aligned_alloc memalign valloc mallocx
    rallocx xallocx sallocx dallocx sdallocx nallocx mallctl malloc_usable_size pvalloc free_sized
    free_aligned_sized""".split()


def prefixed_jemalloc(test):
    test.execute("objcopy", *(f"--redefine-sym={name}=je_{name}" for name in PUBLIC_NAMES),
                 test.library("libjemalloc_pic.a"), "prefixed.a")
    return test.scratch / "prefixed.a", "-lm", "-ldl"


def own_malloc(test, *flags):
    return test.compile("executables/listing_malloc.c", "-c", "-fno-builtin", *flags)


def causes(recording):
    return " ".join(note["text"] for note in recording.json()["notes"] if note["partial"])


class GraphsUnderJemalloc(test_leak_graphs.RandomGraphs):
    SEEDS = test_leak_graphs.RandomGraphs.SEEDS // 6
    LINKING = JEMALLOC


class GraphsUnderTcmalloc(GraphsUnderJemalloc):
    LINKING = TCMALLOC


class GraphsUnderStaticGlibc(GraphsUnderJemalloc):
    LINKING = ("-static-pie",)


class GraphsUnderStaticTcmalloc(GraphsUnderJemalloc):
    SEEDS = 2
    LINKING = ("-static-pie", *TCMALLOC)


class GraphsInAStaticArena(GraphsUnderJemalloc):
    FLAGS = ()

    def setUp(self):
        super().setUp()
        self.LINKING = (own_malloc(self, *self.FLAGS),)


class GraphsInAMappedArena(GraphsInAStaticArena):
    FLAGS = ("-DMAPPED",)


class Variables(TestCase):
    def assert_lost(self, size, *command):
        recording = self.record(*command, flags=["--leaks"])
        self.assertEqual(causes(recording), "")
        self.assertEqual((recording.under("keep"), recording.under("keep", "leaked"),
                          recording.under("lose", "leaked")), (400, 0, size))

    def test_jemallocs_thread_storage_is_no_root_but_the_programs_is(self):
        self.assert_lost(2560 * MIB, self.compile("executables/neighbours.c", *JEMALLOC))

    def test_nor_is_it_in_a_library(self):
        library = self.compile("executables/neighbours.c", "-DALLOCATE=je_malloc", "-shared",
                               "-fPIC", *prefixed_jemalloc(self), output="libinner.so")
        self.execute("gcc", library, "-o", "outer")
        self.assert_lost(2560 * MIB, "./outer")

    def test_a_pointer_beyond_the_size_that_was_asked_for_counts(self):
        for prefix, linking in (("", ["-ljemalloc"]), ("je_", prefixed_jemalloc(self))):
            with self.subTest(prefix):
                program = self.compile("executables/slack.c", f"-DALLOCATE={prefix}malloc",
                                       f"-DUSABLE_SIZE={prefix}malloc_usable_size", *linking)
                recording = self.record(program, flags=["--leaks"])
                self.assertEqual(recording.under("keep", "leaked"), 0)
                self.assertEqual(recording.under("lose", "leaked"), recording.under("keep"))

    def test_what_an_own_malloc_shares_with_the_program_stays_a_root(self):
        for flags in ([], ["-fno-pie", "-no-pie"]):
            with self.subTest(flags):
                self.assert_lost(10, self.compile("executables/neighbours.c", "-DSMALL", *flags,
                                                  own_malloc(self, *flags)))


class Resident(TestCase):
    def test_what_it_keeps_is_the_allocators_with_a_remedy_that_fits(self):
        for prefix, linking, name, remedy in (
                ("", TCMALLOC, "tcmalloc", "TCMALLOC_RELEASE_RATE"),
                ("je_", prefixed_jemalloc(self), "jemalloc", "JE_MALLOC_CONF")):
            with self.subTest(name):
                program = self.compile("executables/hoarder.c", f"-DALLOCATE={prefix}malloc",
                                       f"-DRELEASE={prefix}free", *linking)
                recording = self.record(program)
                report = recording.json()
                self.assertTrue(report["complete"], report["notes"])
                self.assertEqual(report["processes"][0]["allocators"], [
                    {"name": name, "module": str(program), "built_in": True, "malloc": not prefix}])
                self.assertIn(f"allocator: {name} in hoarder", recording.result.stderr)
                parts = report["resident"]["end"]["parts"]
                self.assertAlmostEqual(parts["heap"], 4 * MIB, delta=MIB / 4)
                self.assertGreater(parts["allocator"], 32 * MIB)
                self.assertLess(parts["mappings"] + parts["other"], MIB)
                self.assertIn(remedy, report["resident"]["remedy"])


class Unseen(live.TestCase):
    def test_a_stripped_jemalloc_asks_for_its_debug_file_which_is_enough(self):
        program = self.compile("executables/neighbours.c", "-DSMALL", "-Wl,--build-id", *JEMALLOC)
        (self.scratch / "debug").mkdir()
        self.execute("objcopy", "--only-keep-debug", program, "debug/neighbours.debug")
        self.execute("strip", program)
        self.assertRegex(causes(self.record(program)), "jemalloc.*--debug-dir")
        recording = self.record(program, flags=["--debug-dir", "debug"])
        self.assertEqual((causes(recording), recording.under("keep")), ("", 400))

    def test_a_stripped_library_must_export_every_entry_point(self):
        jemalloc = prefixed_jemalloc(self)
        script = f"-Wl,-s,--version-script={self.scratch}/exports"
        for hidden, cause in (("je_sdallocx", "jemalloc.*--debug-dir"), ("nothing", "^$")):
            with self.subTest(hidden):
                (self.scratch / "exports").write_text(f"{{ local: {hidden}; }};")
                library = self.compile("executables/neighbours.c", "-DALLOCATE=je_malloc",
                                       "-DSMALL", "-shared", "-fPIC", *jemalloc, script,
                                       output="libinner.so")
                self.execute("gcc", library, "-o", "outer")
                self.assertRegex(causes(self.record("./outer")), cause)

    def test_without_a_supervisor_it_asks_for_run(self):
        for linking, name in ((JEMALLOC, "jemalloc"), (TCMALLOC, "tcmalloc")):
            with self.subTest(name):
                self.execute(self.compile("executables/neighbours.c", "-DSMALL", *linking),
                             env={"LD_PRELOAD": str(RECORDER),
                                  "HEAPLEDGER_OUTPUT": str(self.scratch / name)})
                self.assertRegex(causes(self.recording(f"{name}.d")), f"{name}.*heapledger run")

    def test_attach_names_one_that_maps_nothing_meanwhile(self):
        for linking, cause in (
                (["-Wl,-u,je_malloc", *prefixed_jemalloc(self)], "the jemalloc in obedient .*run"),
                (["-Wl,--no-as-needed", "-ljemalloc"], "^$")):
            with self.subTest(cause):
                _, pid = self.start_obedient(flags=linking)
                self.heapledger("attach", pid, "--for", "1ms", "-o", "attached.heap")
                self.assertRegex(causes(self.recording("attached.heap")), cause)

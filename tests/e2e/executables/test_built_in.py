"""Allocators that are linked into a program or a library are found, and counted exactly."""
import itertools
import os
import random
import re
import shutil

from support import harness

SHOW_PLAN = harness.BUILD / "tests/show_plan"
JEMALLOC = ("malloc calloc realloc free posix_memalign aligned_alloc memalign valloc pvalloc "
            "free_sized free_aligned_sized mallocx rallocx xallocx dallocx sdallocx "
            "malloc_usable_size").split()
LIBRARIES = "-lm", "-ldl"


class BuiltIn(harness.TestCase):
    def user(self, *flags, take="malloc", give="free", **options):
        return self.compile("executables/built_in/user.c", f"-DTAKE={take}", f"-DGIVE={give}",
                            "-fno-builtin", "-fPIC", *flags, *LIBRARIES, **options)

    def jemalloc(self, prefix, **other_names):
        """A copy of the archive, with its public functions renamed."""
        names = {**{name: prefix + name for name in JEMALLOC}, **other_names}
        self.execute("objcopy", *(f"--redefine-sym={old}={new}" for old, new in names.items()),
                     self.library("libjemalloc_pic.a"), "renamed.a")
        return self.scratch / "renamed.a"

    def mimalloc(self, *flags):
        return self.compile("executables/built_in/small_mimalloc.c", "-c", "-fPIC", *flags,
                            output="mimalloc.o")

    def plan(self, program):
        """Lists the lines of show_plan by their first word."""
        shown = {kind: [] for kind in ("allocator", "refused", "entry", "keeping", "code")}
        for line in self.execute(SHOW_PLAN, program).stdout.splitlines():
            kind, text = line.split("\t")
            shown[kind].append(text)
        return shown

    def assert_exact(self, *command, extra=0, mapped=(1 << 20,)):
        recording = self.record(*command)
        self.assertEqual(recording.result.stdout, "worked\n")
        self.assertIn("the recording is complete", recording.result.stderr)
        self.assertEqual(recording.under("work"), 10000 + (40 << 20) + extra)
        self.assertEqual(recording.under("work;churn", "allocations"), 300)
        # The allocator's own mappings are not the program's.
        self.assertIn(sum(size for _, size in recording.folded("live", "--mapped")), mapped)

    def assert_refused(self, program, reason):
        recording = self.record(program)
        self.assertEqual(recording.result.stdout, "worked\n")
        self.assertIn("the recording is partial", recording.result.stderr)
        self.assertIn(reason, recording.result.stderr)
        self.assertEqual(recording.under("keep", "allocations"), 0)
        self.assertEqual(self.plan(program)["entry"], [])

    def test_jemalloc_is_counted_under_the_plain_names(self):
        program = self.user(self.library("libjemalloc_pic.a"))
        self.assert_exact(program)
        self.assertEqual(self.plan(program)["keeping"], [])

    def test_tcmalloc_is_counted(self):
        program = self.user(self.library("libtcmalloc_minimal.a"), "-lstdc++")
        # Most versions have an mmap of their own, which makes a raw system call.
        self.assert_exact(program, mapped=(0, 1 << 20))
        self.assertEqual(self.plan(program)["keeping"], [])

    def test_two_allocators_in_one_program_are_both_counted(self):
        program = self.user("-DTAKE_TOO=mi_malloc", self.jemalloc("_rjem_"), self.mimalloc(),
                            take="_rjem_malloc", give="_rjem_free")
        self.assert_exact(program, extra=77)

    def test_a_hidden_allocator_in_a_library_that_is_loaded_later_is_counted(self):
        prefixed = self.mimalloc("-fvisibility=hidden", "-Dmi_malloc=lib_mi_malloc",
                                 "-Dmi_free=lib_mi_free")
        library = self.user("-shared", prefixed, take="lib_mi_malloc", give="lib_mi_free",
                            output="libuser.so")
        self.assert_exact(self.user(), library)

    def test_a_debug_file_supplies_the_names(self):
        program = self.user(self.mimalloc(), take="mi_malloc", give="mi_free")
        self.execute("objcopy", "--only-keep-debug", program, "names.debug")
        self.execute("objcopy", "--strip-all", "--add-gnu-debuglink=names.debug", program)
        self.assert_exact(program)

    def test_copies_of_jemallocs_fast_paths_are_counted_at_its_slow_paths(self):
        archive = self.jemalloc("je_", malloc="has_fast_path", free="has_other_fast_path")
        self.assert_exact(self.user(archive, take="has_fast_path", give="has_other_fast_path"))

    def test_operators_count_once_and_may_throw(self):
        for archive, flags, kept in [("libjemalloc_pic.a", [], 2000),
                                     ("libtcmalloc_minimal.a", [], 2000),
                                     ("libjemalloc_pic.a", ["-DOWN"], 1160)]:
            with self.subTest(archive=archive, flags=flags):
                recording = self.record(self.compile("executables/built_in/operators.cpp", *flags,
                                                     self.library(archive), *LIBRARIES))
                self.assertEqual(recording.under("keep"), kept)
                self.assertEqual(recording.under("churn"), 0)
                self.assertEqual(recording.under("churn", "allocations"), 300)

    def test_one_entry_that_cannot_be_patched_leaves_all_untouched(self):
        self.assert_refused(self.user(self.mimalloc("-DLOOPS"), take="mi_malloc", give="mi_free"),
                            "mi_free loops back to its first instruction")

    def test_an_inlined_fast_path_refuses_the_allocator(self):
        self.assert_refused(self.user(self.mimalloc("-DINLINED"), take="mi_malloc", give="mi_free"),
                            "make_node calls _mi_malloc_generic")

    def test_an_allocator_with_half_of_its_names_is_refused(self):
        program = self.user(self.library("libjemalloc_pic.a"))
        self.execute("strip", program)
        self.assert_refused(program, "only some of its functions have symbols")

    def test_a_malloc_that_is_inlined_into_its_callers_is_refused(self):
        inlined = ["malloc is inlined into main"]
        for compiler in filter(shutil.which, ["gcc", "clang", "aarch64-linux-gnu-gcc"]):
            for (macro, refused), debug in itertools.product([("APART", []), ("INLINED", inlined)],
                                                             ["-g", "-g0"]):
                with self.subTest(compiler=compiler, macro=macro, debug=debug):
                    plan = self.plan(self.compile("executables/built_in/bump.c", "-fno-builtin",
                                                  f"-D{macro}", debug,
                                                  compiler=compiler))
                    self.assertEqual(plan["refused"], refused)
                    self.assertEqual(plan["keeping"], [] if refused else ["malloc", "free"])

    def test_a_static_libcs_code_is_its_allocator_alone(self):
        for compiler, name, mapper in [("gcc", "glibc", "sysmalloc"),
                                       ("musl-gcc", "musl", "__malloc_alloc_meta")]:
            with self.subTest(name):
                plan = self.plan(self.user("-static", "-DALONE", compiler=compiler))
                self.assertEqual((plan["allocator"], plan["keeping"]), ([name], []))
                self.assertIn(mapper, plan["code"])
                others = re.compile("_*(mmap|memset|work|keep|puts|abort)")
                self.assertEqual(list(filter(others.fullmatch, plan["code"])), [])

    def test_libraries_that_are_hooked_otherwise_have_no_plan(self):
        for name in "libc.so.6", "libasan.so":
            with self.subTest(name):
                self.assertEqual(self.execute(SHOW_PLAN, self.library(name)).stdout, "")
        sanitized = self.user("-fsanitize=leak", "-static-liblsan")
        self.assertEqual(self.execute(SHOW_PLAN, sanitized).stdout, "")

    def test_a_likeness_of_names_is_no_allocator(self):
        library = self.compile("executables/built_in/lookalikes.c", "-shared", "-fPIC")
        self.assertEqual(self.execute(SHOW_PLAN, library).stdout, "")

    def test_a_damaged_file_never_ends_the_planner(self):
        whole = self.user(self.mimalloc(), self.compile("executables/built_in/bump.c", "-c",
                                                        "-fno-builtin", "-Dmain=other",
                                                        "-Dlast=another"),
                          take="mi_malloc", give="mi_free").read_bytes()
        chance = random.Random(1)
        filled = [place for place, byte in enumerate(whole) if byte]
        statuses = []
        for _ in range(int(os.environ.get("HEAPLEDGER_DAMAGED_FILES", 40))):
            damaged = bytearray(whole)
            for place in chance.sample(filled, chance.choice([3, 30, 300])):
                damaged[(place + chance.randrange(8)) % len(whole)] = chance.randrange(256)
            (self.scratch / "damaged").write_bytes(damaged)
            statuses.append(self.execute(SHOW_PLAN, "damaged", status=None).returncode)
        self.assertLessEqual(set(statuses), {0, 2})
        self.assertIn(0, statuses)

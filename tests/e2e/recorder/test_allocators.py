"""Each block is counted once, whichever operator or allocator it comes from."""
from support import harness, recorder_harness

LINK_ALL = "-Wl,--no-as-needed"
# Two short strings, and realpath's result, which once had room for any path.
HELPERS = 12 + (2 if harness.GLIBC >= (2, 33) else 4096)


class FormsTest(recorder_harness.TestCase):
    def asked_of_libc(self):
        """Some runtimes' aligned operators round 16 and 32 up to 64."""
        program = self.build("aligned_new_size.cpp", "-static-libstdc++")
        return {16: 255, 64: 255 + 48 + 32}[self.record(program, status=None).result.returncode]

    def assert_forms(self, recording, kept=255):
        self.assert_sums(recording, {"forms;keep_each_form": kept, "forms;free_each_form": 0})
        self.assert_sums(recording, {"keep_each_form": 8, "free_each_form": 12}, "allocations")


class Operators(FormsTest):
    HEADERS = 4 * 16

    def test_every_form_has_the_size_that_was_asked_for(self):
        for flags in (), ("-fno-pie", "-no-pie", "-Wl,-z,now"):
            self.assert_forms(self.trace_and_check(self.build("operators.cpp", *flags), "forms"))

    def test_operators_replaced_in_the_executable_stay_in_use(self):
        program = self.build("operators.cpp", self.build_object("replaced_new.cpp"))
        self.assert_forms(self.trace(program, "forms"), self.asked_of_libc() + self.HEADERS)

    def test_operators_replaced_in_a_library_stay_in_use(self):
        program = self.build("operators.cpp", self.build_library("replaced_new.cpp"))
        self.assert_forms(self.trace(program, "forms"), self.asked_of_libc() + self.HEADERS)

    def test_a_static_runtime_is_seen_through_malloc(self):
        program = self.build("operators.cpp", "-static-libstdc++")
        self.assert_forms(self.trace(program, "forms"), self.asked_of_libc())

    def test_a_c_program_may_open_a_cxx_plugin(self):
        plugins = self.folder_of(self.build_library("operators.cpp", output="operators.so"))
        for scenario in "cxx_plugin", "deep_cxx_plugin":
            self.assert_forms(self.trace(self.build("libraries.c"), scenario,
                                         env={"PLUGINS": str(plugins)}), self.asked_of_libc())


class OwnAllocators(recorder_harness.TestCase):
    def test_no_entry_point_appears_that_the_program_lacks(self):
        self.trace(self.build("allocators.c"), "no_extensions")

    def test_an_executable_that_passes_calls_on_is_recorded(self):
        wrapper = self.build_object("own_allocator.c", "-DFORWARD")
        recording = self.trace(self.build("allocators.c", wrapper), "tiny_blocks")
        # Before glibc 2.34, the wrapper's dlsym allocates.
        self.assertEqual(recording.sum("tiny_blocks") - recording.sum("tiny_blocks;*;dlsym"), 36000)

    def test_an_executable_that_serves_blocks_itself_is_named_without_a_supervisor(self):
        allocator = self.build_object("own_allocator.c")
        report = self.preloaded(self.build("allocators.c", allocator), "tiny_blocks").whole
        self.assertFalse(report["complete"])
        self.assertIn("malloc of its own", report["notes"][0]["text"])
        self.assertEqual(report["mapped"]["live"], 16 << 20)

    def test_an_executable_without_libc_is_named(self):
        program = self.build("without_libc.c", "-nostdlib", "-pie", "-fno-stack-protector")
        report = self.record(program).whole
        self.assertFalse(report["complete"])
        self.assertIn("not even libc", report["notes"][0]["text"])

    def test_an_allocator_that_calls_its_own_malloc_changes_no_figure(self):
        library = self.build_library("own_allocator.c")
        plain, layered = (self.trace(self.build("allocators.c", *flags), "resizing")
                          for flags in ((), (LINK_ALL, library)))
        # What an unknown allocator's blocks pin cannot be told.
        plain.whole["totals"].pop("pinned", None)
        self.assertEqual(layered.whole["totals"], plain.whole["totals"])


class Jemalloc(FormsTest):
    NAME, LIBRARY = "jemalloc", "jemalloc"

    def linked_and_preloaded(self, source, *scenarios):
        library = self.library(f"lib{self.LIBRARY}.so")
        yield self.trace(self.build(source, LINK_ALL, library), *scenarios)
        yield self.trace(self.build(source), *scenarios, env={"LD_PRELOAD": library})

    def test_blocks_count_once_and_the_allocators_mappings_not_at_all(self):
        for recording in self.linked_and_preloaded("allocators.c", self.NAME, "tiny_blocks",
                                                   "aligned_blocks", "helpers", "large_heap"):
            self.assert_sums(recording, {self.NAME: 150, "tiny_blocks": 36000, "helpers": HELPERS,
                                         "aligned_blocks": 40, "large_heap": 100 << 20})
            self.assert_sums(recording, {self.NAME: 7, "tiny_blocks": 9000}, "allocations")
            self.assert_sums(recording, {self.NAME: 1270}, "allocated")
            self.assertEqual(recording.whole["mapped"]["allocated"], 1 << 20)
            self.assertIn(self.NAME, recording.whole["processes"][0]["allocator"])

    def test_resizing_has_the_peak_that_it_has_under_glibc(self):
        for recording in self.linked_and_preloaded("allocators.c", "resizing"):
            self.assert_sums(recording, {"resizing": 300000}, "peak")

    def test_its_operators_count_once(self):
        # Older builds leave the aligned forms to the C++ runtime.
        exports = self.execute("nm", "-D", self.library(f"lib{self.LIBRARY}.so")).stdout
        kept = 255 if "_ZnwmSt11align_val_t" in exports else self.asked_of_libc()
        for recording in self.linked_and_preloaded("operators.cpp", "forms"):
            self.assert_forms(recording, kept)


class Tcmalloc(Jemalloc):
    NAME, LIBRARY = "tcmalloc", "tcmalloc_minimal"


class Mimalloc(Jemalloc):
    NAME, LIBRARY = "mimalloc", "mimalloc"

    def test_strings_and_blocks_passed_by_address_have_their_sizes(self):
        for recording in self.linked_and_preloaded("allocators.c", "mimalloc_rarities"):
            self.assert_sums(recording, {"mimalloc_rarities": 6000 + 500 + 8 + 2 + 4})

    def test_a_destroyed_heap_keeps_no_later_block_live(self):
        program = self.build("allocators.c", LINK_ALL, self.library("libmimalloc.so"))
        for old, new in (64, 1024), (16, 1024), (64, 16):
            with self.subTest(old=old, new=new):
                self.assert_sums(self.trace(program, "destroyed_heap", old, new), {"reuse_from": 0})


class Sanitizers(recorder_harness.TestCase):
    def test_address_sanitizer_works_as_it_does_untraced(self):
        for compiler in "gcc", "clang":
            with self.subTest(compiler):
                program = self.build("allocators.c", "-fsanitize=address", compiler=compiler)
                settings = {"ASAN_OPTIONS": "detect_leaks=0:exitcode=42:symbolize=0"}
                recording = self.record(program, "tiny_blocks", "helpers", env=settings)
                # clang links the sanitizer's allocator into the executable.
                self.assertEqual(recording.whole["complete"], compiler == "gcc")
                self.assert_sums(recording, {"tiny_blocks": 36000 * (compiler == "gcc")})
                failure = self.record(program, "overflow", env=settings, status=42)
                self.assertIn("heap-buffer-overflow", failure.result.stderr)

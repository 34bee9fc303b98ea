"""What the recorder cannot see is said to be missing, and no ordinary program is partial."""
import json
import os
import shlex
import tempfile
import unittest

from support.harness import HEAPLEDGER, PROGRAMS, SANITIZED, TestCase

MIB = 1 << 20


class UnseenCase(TestCase):
    def assert_complete(self, recording):
        report = recording.json()
        self.assertTrue(report["complete"], report["notes"])

    def assert_partial(self, recording, cause):
        report = recording.json()
        self.assertFalse(report["complete"])
        causes = " ".join(note["text"] for note in report["notes"] if note["partial"])
        self.assertRegex(causes, cause)
        self.heapledger("check", recording.path, "--max-peak", "1G", status=2)


class AllocatorTest(UnseenCase):
    def hidden_jemalloc(self, *flags, output):
        """Stripped, and with names that give nothing away."""
        names = "malloc calloc realloc free posix_memalign aligned_alloc memalign valloc mallocx"
        self.execute("objcopy", *(f"--redefine-sym={name}=own_{name}" for name in names.split()),
                     self.library("libjemalloc_pic.a"), "own.a")
        return self.compile("unseen/allocating.c", "-DALLOCATE=own_malloc", self.scratch / "own.a",
                            "-lm", "-ldl", "-Wl,-s,--exclude-libs,ALL", *flags, output=output)

    def test_a_built_in_jemalloc_is_named_and_nothing_gives_the_all_clear(self):
        recording = self.record(self.hidden_jemalloc(output="app"), flags=["--leaks"])
        self.assert_partial(recording, "app allocates with a jemalloc of its own")
        for text in (recording.result.stderr, recording.report(),
                     self.heapledger("leaks", recording.path, status=None).stdout):
            self.assertNotRegex(text, "no leaks|is complete")
        self.assertFalse(recording.json()["leaks"]["complete"])
        self.heapledger("check", recording.path, "--max-leaked", "0", status=2)
        self.heapledger("check", recording.path, "--max-resident", "1G")
        self.heapledger("check", recording.path, "--max-resident", "1K", status=1)

    def test_an_allocators_own_library_is_recorded_though_it_is_loaded_late(self):
        opener = self.compile("unseen/memory.c", "-ldl")
        plugin = self.compile("unseen/allocating.c", "-DALLOCATE=tc_malloc", "-shared", "-fPIC",
                              "-ltcmalloc_minimal", output="plugin.so")
        for library, function, name in ((plugin, "allocate", "tcmalloc"),
                                        ("libmimalloc.so", "mi_malloc", "mimalloc")):
            with self.subTest(name):
                library = library if library == plugin else self.library(library)
                recording = self.record(opener, "open", library, function)
                self.assert_complete(recording)
                self.assertRegex(recording.result.stderr, f"allocator: {name} in lib{name}")
                self.assertIn(1000, [size for _, size in recording.folded()])

    def test_a_stripped_allocator_in_a_library_is_named(self):
        opener = self.compile("unseen/memory.c", "-ldl")
        linked = self.hidden_jemalloc("-shared", "-fPIC", output="libown.so")
        recording = self.record(opener, "open", linked, "allocate", env={"LD_PRELOAD": str(linked)})
        self.assert_partial(recording, "libown.so allocates with a jemalloc")

    def test_a_shared_allocator_or_a_mention_of_one_is_not_flagged(self):
        for function, flags in (("malloc", []), ("malloc", ["-ljemalloc"]),
                                ("mi_malloc", ["-lmimalloc"]),
                                ("tc_malloc", ["-ltcmalloc_minimal"])):
            with self.subTest(flags):
                flags = [self.library(f"lib{flag[2:]}.so") for flag in flags]
                program = self.compile("unseen/allocating.c", f"-DALLOCATE={function}", *flags)
                self.assert_complete(self.record(program))

    def test_ways_past_the_hooks_to_glibc_are_booked_or_named(self):
        program = self.compile("unseen/memory.c", "-ldl")
        plugin = self.compile("unseen/allocating.c", "-DALLOCATE=malloc", "-shared", "-fPIC",
                              output="p.so")
        recording = self.record(program, "libc")
        self.assert_complete(recording)
        self.assertEqual(recording.under("main"), 1000)
        self.assert_complete(self.record(program, "deep", plugin, "allocate"))
        self.assert_partial(self.record(program, "dlmopen", plugin, "allocate"), "dlmopen")

        program = self.compile("unseen/memory.c", "-ldl", "-Wl,--no-as-needed", "-ljemalloc")
        self.assert_partial(self.record(program, "libc"), "__libc_malloc")
        self.assert_partial(self.record(program, "deep", plugin, "allocate"), "RTLD_DEEPBIND")
        self.assert_complete(self.record(program, "open", plugin, "allocate"))

    def test_resident_memory_that_nothing_explains_is_on_the_first_screen(self):
        program = self.compile("unseen/memory.c", "-ldl")
        for way in ("raw", "shmat"):
            with self.subTest(way):
                recording = self.record(program, way)
                self.assert_partial(recording, r"[56]\d\.\d MiB of resident memory is in no block")
                self.assertIn("of resident memory", recording.result.stderr)
        self.assert_complete(self.record(program, "mapped"))
        recording = self.record(program, "advised")
        self.assert_complete(recording)
        self.assertEqual(recording.json()["resident"]["end"]["parts"]["heap"], 64 * MIB)


class DescendantTest(UnseenCase):
    def setUp(self):
        super().setUp()
        self.program = self.compile("unseen/children.c")

    def test_a_child_of_the_syscall_function_or_of_wordexp_is_recorded(self):
        for words in (["syscall", self.program, "work"], ["bare-inheriting", self.program, "work"],
                      ["wordexp", f"$({self.program} work)"]):
            with self.subTest(words[0]):
                recording = self.record(self.program, *words)
                self.assert_complete(recording)
                self.assertEqual(recording.under("work"), 12345)

    def test_a_brief_child_without_the_variables_is_noticed(self):
        self.assert_partial(self.record(self.program, "bare", self.program, "work"),
                            "children .*not recorded")
        self.assert_partial(self.record(self.program, "wordexp-cleared", f"$({self.program} work)"),
                            "wordexp")

    def test_a_lasting_one_is_named_though_it_has_siblings(self):
        stranger = self.compile("unseen/children.c", output="stranger")
        report = shlex.join([str(HEAPLEDGER), "report", "test.heap.d", "--full"])
        named = f"{report} | /bin/grep -q 'stranger was'"
        self.assert_partial(self.record(self.program, "after-a-fork", stranger, "linger", named),
                            "stranger was started but not recorded")

    def test_what_go_starts_is_recorded_or_said_to_be_missing(self):
        starter = self.scratch / "starter"
        self.execute("go", "build", "-o", starter, PROGRAMS / "unseen/starter.go",
                     env={"CGO_ENABLED": "1",
                          "GOCACHE": f"{tempfile.gettempdir()}/heapledger-go-cache"})
        recording = self.record(starter, "inherit", self.program, "work")
        self.assert_complete(recording)
        self.assertEqual(recording.under("work"), 12345)
        self.assert_partial(self.record(starter, "replace", self.program, "work"),
                            "not recorded.*Keep LD_PRELOAD")

    def test_glib_is_told_to_use_malloc_for_a_leak_scan(self):
        def seen(*command, flags=("--leaks",), **options):
            recording = self.record(*command, "sh", "-c", "echo $G_SLICE", flags=flags, **options)
            return recording.result.stdout.strip()

        self.assertEqual(seen(), "always-malloc")
        self.assertEqual(seen("env", "-i"), "always-malloc")
        self.assertEqual(seen(env={"G_SLICE": "debug-blocks"}), "debug-blocks")
        self.assertEqual(seen("env", "-i", "G_SLICE=debug-blocks"), "debug-blocks")
        self.assertEqual(seen("env", "-i", flags=()), "")
        shell = self.record(self.program, "system-cleared", "echo $G_SLICE", flags=["--leaks"])
        self.assertEqual(shell.result.stdout, "always-malloc\n")

    def test_starting_a_program_takes_little_more_stack(self):
        program = self.compile("unseen/exec_stack.c", "-Wl,-z,now")
        broken = self.scratch / "broken"
        broken.write_text("#!/nonexistent\n")
        broken.chmod(0o755)
        for way in ("execve", "execle", "execvpe", "posix_spawn", "posix_spawnp"):
            with self.subTest(way):
                command = program, way, broken
                env = {"PATH": f"{os.environ['PATH']}:{self.scratch}"}
                alone = int(self.execute(*command, env=env).stdout)
                self.assertLess(int(self.record(*command, env=env).result.stdout), alone + 1024)

    def test_children_that_need_no_recorder_raise_no_alarm(self):
        for words in (["only", "fork"], ["only", "clone"], ["only", "syscall"],
                      ["wordexp-cleared", "$((1+2)) '$(quoted)'"]):
            with self.subTest(words):
                self.assert_complete(self.record(self.program, *words))
        self.assert_complete(self.record(self.program, "bare", "/bin/sleep", "0.1",
                                         flags=["--no-children"]))

    @unittest.skipIf(SANITIZED, "the sanitizer has its own malloc")
    def test_a_run_inside_a_run_raises_no_alarm(self):
        self.assert_complete(self.record(self.program, "execvp", HEAPLEDGER, "run", "-o",
                                         "inner.heap", "sleep", "0.1"))

    def test_a_musl_program_is_recorded_however_it_is_started(self):
        musl = self.scratch / "on_musl"
        self.execute("musl-gcc", PROGRAMS / "unseen/musl_user.c", "-o", musl)
        script = self.scratch / "musl_script"
        script.write_text(f"#!{musl} /bin/true\n")
        script.chmod(0o755)
        ways = [[self.program, way, musl]
                for way in ("execvp", "spawn", "system", "bare-inheriting")]
        for command in ([musl], [script], *ways):
            with self.subTest(command):
                recording = self.record(*command, flags=["-q", "--leaks"])
                self.assertEqual((recording.result.stdout, recording.result.stderr),
                                 ("musl ran\n", ""))
                self.assert_complete(recording)
                self.assertEqual(recording.under("main", "allocated") >> 20, 1)
        self.assertEqual(self.record(musl, self.program, "work").under("work"), 12345)

    @unittest.skipUnless(os.path.exists("/lib/ld-linux.so.2"), "needs a 32-bit loader")
    def test_a_32_bit_loader_has_nothing_to_complain_of(self):
        narrow = self.scratch / "narrow"
        self.execute("gcc", "-m32", "-nostdlib", "-pie", "-fPIE", PROGRAMS / "unseen/narrow.c",
                     "-o", narrow)
        script = self.scratch / "narrow_script"
        script.write_text(f"#! {narrow} word\n")
        script.chmod(0o755)
        for way, name in (("execvp", "narrow"), ("spawnp", "narrow_script"), ("spawn", narrow),
                          ("fexecve", narrow), ("system", "narrow"), ("syscall", script)):
            with self.subTest(way):
                recording = self.record(self.program, way, name, flags=["-q"],
                                        env={"PATH": f"{os.environ['PATH']}:{self.scratch}"})
                self.assertEqual(recording.result.stderr, "")
                self.assert_partial(recording, "narrow(_script)? was started but not recorded")


class ResidentBudgetTest(UnseenCase):
    def setUp(self):
        super().setUp()
        self.program = self.compile("unseen/memory.c", "-ldl")

    def assert_resident_is_64_mib(self, recording, *options):
        result = self.heapledger("check", recording.path, "--max-resident", "60M",
                                 "--format", "json", *options, status=1)
        budget, = json.loads(result.stdout)["budgets"]
        self.assertEqual(budget["metric"], "resident")
        self.assertAlmostEqual(budget["value"], 66 * MIB, delta=3 * MIB)
        self.heapledger("check", recording.path, "--max-resident", "70M", *options)

    def test_it_holds_any_memory_less_the_recorders(self):
        for way in ("spike", "raw", "small"):
            with self.subTest(way):
                self.assert_resident_is_64_mib(self.record(self.program, way))

    def test_it_holds_a_process_that_was_not_measured_at_its_end(self):
        static = self.compile("unseen/memory.c", "-static", "-s", "-DWITHOUT_LOADER",
                              output="static")
        for command in (f"{self.program} killed", f"{static} spike"):
            with self.subTest(command):
                recording = self.record("sh", "-c", f"{command}; true")
                self.assert_resident_is_64_mib(recording)

    def test_it_holds_only_the_chosen_processes(self):
        small = self.compile("unseen/children.c")
        recording = self.record(small, "execvp", self.program, "spike")
        self.assert_resident_is_64_mib(recording, "--process", "memory")

    def test_run_takes_it_even_when_sampling(self):
        recording = self.record(self.program, "mapped",
                                flags=["--max-resident", "32M", "--sample", "1M"], status=1)
        self.assertRegex(recording.result.stderr, r"FAIL +resident 6.*\n.*mapped by the program")

    @unittest.skipIf(SANITIZED, "the program inherits the sanitizer's resident high-water mark")
    def test_a_passing_peak_says_when_mappings_dwarf_the_heap(self):
        for way, dwarfs in (("mapped", True), ("spike", True), ("reserve", False)):
            with self.subTest(way):
                recording = self.record(self.program, way)
                text = self.heapledger("check", recording.path, "--max-peak", "1M").stdout
                self.assertEqual("--max-resident" in text, dwarfs, text)

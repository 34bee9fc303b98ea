"""Statically linked programs, into which the supervisor puts the recorder at their exec."""
import os
import shutil
import signal
import tempfile
import unittest
from pathlib import Path

from support.harness import HEAPLEDGER, PROGRAMS, RECORDER, Recording, TestCase, build

NO_TAIL_CALLS = "-fno-optimize-sibling-calls"
KINDS = {
    "glibc": ("gcc", "-static", NO_TAIL_CALLS),
    "glibc_pie": ("gcc", "-static-pie", "-fPIE", "-DALIGNMENT=256", NO_TAIL_CALLS),
    "musl": ("musl-gcc", "-static", "-DALIGNMENT=64", NO_TAIL_CALLS),
    "dynamic": ("gcc", NO_TAIL_CALLS),
}
STATIC = [kind for kind in KINDS if kind != "dynamic"]
CHILD = 777


class StaticCase(TestCase):
    programs = {}

    @classmethod
    def setUpClass(cls):
        if not cls.programs:
            StaticCase.folder = tempfile.TemporaryDirectory(prefix="heapledger-test-")
            unittest.addModuleCleanup(cls.folder.cleanup)
            for kind, (compiler, *flags) in KINDS.items():
                cls.programs[kind] = build(compiler, PROGRAMS / "executables/static_host.c", flags,
                                           Path(cls.folder.name, kind))

    def notes(self, recording):
        report = recording.json()
        notes = [note["text"] for note in report["notes"]]
        self.assertEqual(report["complete"], not notes, notes)
        return notes

    def assert_only_note(self, recording, pattern):
        note, = self.notes(recording)
        self.assertRegex(note, pattern)

    def stripped(self):
        self.execute("strip", self.programs["glibc"], "-o", "bare")
        return "./bare"


class Recorded(StaticCase):
    def test_blocks_mappings_and_leaks_are_those_of_a_dynamic_build(self):
        for kind, program in self.programs.items():
            with self.subTest(kind):
                recording = self.record(program, "memory", flags=["--leaks"])
                self.assertEqual(self.notes(recording), [])
                self.assertEqual(recording.under("work;keep"), 5000)
                self.assertEqual(recording.under("main;use_memory;keep"), 1 << 20)
                self.assertEqual(recording.under("main;use_memory;lose", "allocations"), 11)
                self.assertEqual(sum(size for _, size in recording.folded("leaked")), 7000)
                # Neither the threads' stacks nor the allocator's memory.
                self.assertEqual(recording.json()["mapped"]["allocated"], 1 << 16)

    def test_a_link_that_lacks_most_of_libc(self):
        for compiler in "gcc", "musl-gcc":
            with self.subTest(compiler):
                program = self.compile("executables/static_least.c", "-static",
                                       "-Wl,--gc-sections", compiler=compiler)
                recording = self.record(program, flags=["--leaks"], status=7)
                self.assertEqual(self.notes(recording), [])
                self.assertEqual((recording.under("main"), recording.under("main", "leaked")),
                                 (168, 123))
                ended = self.record(program, "raise", flags=["--leaks"], status=143)
                self.assertNotIn("no process was scanned", ended.result.stderr)

    def test_exceptions_and_thread_local_objects(self):
        recording = self.record(self.compile("executables/static_throws.cpp", "-static"))
        self.assertEqual(recording.result.stdout, "caught\n")
        self.assertIn(4321, [size for _, size in recording.folded()])

    def test_the_process_looks_as_it_does_unrecorded(self):
        for kind in STATIC:
            with self.subTest(kind):
                command = self.programs[kind], "self"
                self.assertEqual(self.record(*command).result.stdout, self.execute(*command).stdout)

    def test_signals_that_end_it(self):
        for kind in "glibc", "musl":
            with self.subTest(kind):
                program = self.programs[kind]
                killed = self.record(program, "raise", signal.SIGKILL.value, status=137)
                self.assertEqual(killed.under("main;lose"), 7001)
                ended = self.record(program, "raise", signal.SIGTERM.value, flags=["--leaks"],
                                    status=143)
                self.assertIn(ended.under("main;lose", "leaked"), (6300, 7000))

    def test_sampling(self):
        for kind in "glibc", "musl":
            with self.subTest(kind):
                recording = self.record(self.programs[kind], "churn", flags=["--sample", "32K"])
                self.assertAlmostEqual(recording.under("main", "allocated"), 1e8, delta=2e7)

    def test_the_stub_finds_room_when_the_code_fills_its_last_page(self):
        program = shutil.copy(self.programs["musl"], self.scratch)
        with open(program, "r+b") as file:
            image = bytearray(file.read())
            for at in range(64, 64 + 56 * image[56], 56):
                if image[at:at + 8] == b"\1\0\0\0\5\0\0\0":  # PT_LOAD, to read and execute
                    start, _, size = (int.from_bytes(image[at + i:at + i + 8], "little")
                                      for i in (16, 24, 32))
                    size += -(start + size) % os.sysconf("SC_PAGESIZE")
                    file.seek(at + 32)
                    file.write(size.to_bytes(8, "little") * 2)
        self.assertEqual(self.record(program).under("main;keep"), CHILD)

    def test_each_import_of_the_recorder_has_a_stand_in(self):
        lines = self.execute("nm", "-Du", RECORDER).stdout.splitlines()
        imports = [line.split()[1].split("@")[0] for line in lines if line.split()[0] == "U"]
        table = (PROGRAMS.parents[1] / "src/recorder/static/stand_ins.c").read_text()
        self.assertIn("memcpy", imports)
        self.assertEqual([name for name in imports if f'{{"{name}",' not in table], [])


class Started(StaticCase):
    def test_in_every_way_by_and_of_either_kind(self):
        for parent, child in (("dynamic", "glibc"), ("glibc", "musl"), ("musl", "glibc_pie"),
                              ("glibc_pie", "dynamic")):
            with self.subTest(parent=parent, child=child):
                recording = self.record(self.programs[parent], "start", self.programs[child],
                                        "keep")
                self.assertEqual(self.notes(recording), [])
                self.assertEqual(recording.under("main;keep"), 6 * CHILD)
                self.assertEqual(recording.under("start_all;keep"), 5)

    def test_as_a_scripts_interpreter(self):
        script = self.scratch / "script"
        script.write_text(f"#!{self.programs['musl']} keep\n")
        script.chmod(0o755)
        for command in [script], ["env", script]:
            self.assertEqual(self.record(*command).under("main;keep"), CHILD)

    def test_a_failed_exec_leaves_no_tracer_and_no_note(self):
        recording = self.record(self.programs["dynamic"], "fail", self.programs["glibc"])
        self.assertIn("TracerPid:\t0\n", recording.result.stdout)
        self.assertEqual(self.notes(recording), [])

    def test_no_signal_is_lost_meanwhile(self):
        recording = self.record(self.programs["dynamic"], "signals", self.programs["musl"], "keep")
        self.assertEqual(self.notes(recording), [])
        self.assertGreaterEqual(recording.under("main;keep"), CHILD)

    def test_in_a_pid_namespace(self):
        unshare = "unshare", "--pid", "--fork"
        if self.execute(*unshare, "true", status=None).returncode:
            self.skipTest("this user may make no namespace")
        recording = self.record(*unshare, self.programs["glibc"], "start", self.programs["musl"],
                                "keep")
        self.assertEqual(self.notes(recording), [])
        self.assertEqual(recording.under("main;keep"), 6 * CHILD)

    def test_many_at_once(self):
        script = 'for i in $(seq 70); do "$0" & [ $((i % 10)) = 0 ] && wait; done'
        recording = self.record("sh", "-c", script, self.programs["musl"])
        self.assertEqual(self.notes(recording), [])
        self.assertEqual(recording.under("main;keep"), 70 * CHILD)


class Unseen(StaticCase):
    def test_a_stripped_program_runs_and_is_held_to_its_resident_size(self):
        program = self.stripped()
        recording = self.record(program, "raise", signal.SIGKILL.value, status=137)
        self.assert_only_note(recording, "^bare ran.*no symbols.*--debug-dir")
        self.record(program, "memory", flags=["--max-resident", "1G"])
        self.record(program, "memory", flags=["--max-resident", "100K"], status=1)
        self.heapledger("check", recording.path, "--max-peak", "1G", status=2)

    def test_its_debug_file_is_enough(self):
        (self.scratch / "debug").mkdir()
        self.execute("objcopy", "--only-keep-debug", self.programs["glibc"], "debug/bare.debug")
        self.execute("objcopy", "--add-gnu-debuglink=debug/bare.debug", self.stripped())
        recording = self.record("./bare", flags=["--debug-dir", "debug"])
        self.assertEqual(self.notes(recording), [])
        self.assertEqual(recording.under("main;keep"), CHILD)

    def test_its_dynamic_descendants_are_recorded(self):
        recording = self.record(self.stripped(), "start", self.programs["dynamic"], "keep")
        self.assertIn("no symbols", " ".join(self.notes(recording)))
        self.assertEqual(recording.under("main;keep"), 5 * CHILD)  # One has no environment.

    def test_one_note_serves_for_many_starts(self):
        script = 'for i in $(seq 60); do "$0"; done; "$1"'
        recording = self.record("sh", "-c", script, self.stripped(), self.programs["musl"])
        self.assert_only_note(recording, "^bare ran.*no symbols")
        self.assertEqual(recording.under("main;keep"), CHILD)

    def test_ptrace_is_denied(self):
        tracer = "strace", "-f", "-o", os.devnull, "-e", "trace=none"
        self.assert_only_note(self.record(*tracer, self.programs["musl"]), "^musl ran.*ptrace")
        self.execute(*tracer, HEAPLEDGER, "run", "-o", "first.heap", self.programs["musl"],
                     env={"ASAN_OPTIONS": "detect_leaks=0"})
        self.assert_only_note(Recording(self, "first.heap"), "^musl ran.*ptrace")

    def test_a_sandbox_that_allows_no_loader(self):
        jailer = self.compile("executables/static_jailer.c")
        self.assert_only_note(self.record(jailer, self.programs["musl"]), "^musl ran.*seccomp")

    def test_a_library_that_it_loads_has_another_libc(self):
        plugin = self.compile("executables/static_least.c", "-shared", "-fPIC", output="plugin.so")
        program = self.compile("executables/static_loads.c", "-static", "-ldl")
        self.assert_only_note(self.record(program, plugin), "libc of its own")

    def test_the_supervisor_has_been_killed(self):
        script = 'kill -KILL $PPID; while kill -0 $PPID; do sleep 0.01; done 2>&-; "$0" self'
        result = self.execute("sh", "-c", '"$@"; true', "-", HEAPLEDGER, "run", "-o", "test.heap",
                              "sh", "-c", script, self.programs["glibc"])
        self.assertIn("TracerPid:\t0\n", result.stdout)
        self.assertIn("no heapledger run was there",
                      " ".join(self.notes(Recording(self, "test.heap.d"))))

    def test_a_setuid_file_is_never_traced(self):
        program = Path(shutil.copy(self.programs["musl"], self.scratch))
        program.chmod(0o4755)
        self.assert_only_note(self.record("env", program, "keep"), "musl was started but not")

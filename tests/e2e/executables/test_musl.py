"""Programs that are linked dynamically against musl."""
import json
import os
import re
import signal

from recorder import test_exactness
from scan import test_leaks, test_leaks_elusive
from support import harness, live, recorder_harness

MIB = 1 << 20
NO_CONTEXTS = "-Wl,--defsym,getcontext=0,--defsym,makecontext=0,--defsym,swapcontext=0"


def build(source, *flags, compiler="musl-gcc", output="on_musl"):
    return recorder_harness.build_once(compiler, f"../{source}", flags, output)


def scenarios(*flags, **options):
    return build("executables/on_musl.c", *flags, **options)


def add_plugin(folder):
    (folder / "libkeep.so").symlink_to(scenarios("-DPLUGIN", "-shared", "-fPIC", output="keep.so"))


class Exactness(test_exactness.AgainstModel):
    CC, SEEDS, REALLOC_FREES = "musl-gcc", range(1), False


class Recorded(recorder_harness.TestCase):
    def test_the_allocator_behaves_as_it_does_unrecorded(self):
        expected = self.execute(scenarios(), "allocator").stdout
        for flags in ([], ["--leaks"], ["--sample", "4K"]):
            with self.subTest(flags):
                self.assertEqual(self.trace(scenarios(), "allocator", flags=flags).result.stdout,
                                 expected)

    def test_blocks_that_lie_16_bytes_apart_all_count(self):
        loader = self.execute("sh", "-c", "echo /lib/ld-musl-$(uname -m).so.1").stdout.strip()
        for launcher in ([], [loader]):
            with self.subTest(launcher):
                recording = self.trace(*launcher, scenarios(), "tiny")
                self.assert_sums(recording, {"main;*;tiny;make_tiny_blocks": 3000})

    def test_each_call_is_one_event(self):
        recording = self.trace(scenarios(), "calls", flags=["--events"])
        lines = self.heapledger("events", recording.path).stdout
        self.assertEqual(re.findall(r"\b(\w*alloc|\w*memalign)\b", lines),
                         ["calloc", "posix_memalign", "memalign", "valloc", "realloc"])

    def test_a_late_librarys_allocator_is_patched_before_its_constructor(self):
        add_plugin(self.scratch)
        recording = self.trace(scenarios(), "late")
        self.assert_sums(recording, {"set_up": 321})
        self.assert_sums(recording, {"set_up": 421}, "allocated")

    def test_where_the_loader_cannot_be_patched_that_allocator_is_said_to_be_missing(self):
        add_plugin(self.scratch)
        recording = self.record(scenarios(), "late_and_locked", status=None)
        if recording.result.returncode == 77:
            self.skipTest("needs Linux 6.3")
        self.assertEqual(recording.result.returncode, 0)
        self.assert_partial(recording.whole, "mimalloc.*musl's loader")

    def test_children_are_recorded_across_the_two_libcs(self):
        programs = scenarios(), scenarios(compiler="gcc")
        for parent, child in (programs, reversed(programs)):
            with self.subTest(parent):
                (self.scratch / "other").unlink(missing_ok=True)
                (self.scratch / "other").symlink_to(child)
                self.assert_sums(self.trace(parent, "family"), {"in_child": 4001})

    def test_stacks_are_told_from_the_heap_beside_them(self):
        parts = self.trace(scenarios(), "resident").json("--rss")["resident"]["end"]["parts"]
        self.assertAlmostEqual(parts["stacks"], 4 * MIB, delta=MIB / 2)
        self.assertAlmostEqual(parts["heap"], 4 * 4096 * 1000, delta=MIB / 2)


class Leaks(test_leaks.LeakTest):
    def assert_leaks(self, program, expected):
        for name, size in expected.items():
            with self.subTest(name):
                report = self.scan(program, name)
                self.assertEqual(report["totals"]["leaked"], size)
                self.assertTrue(report["leaks"]["complete"])

    def test_what_musl_holds_past_malloc_is_a_root(self):
        add_plugin(self.scratch)
        self.assert_leaks(scenarios(), dict.fromkeys(
            ("storage", "handlers", "destructor", "strings", "cancelled"), 7))

    def test_the_verdicts_are_those_under_glibc(self):
        expected = {name: sum(sizes) for name, sizes in test_leaks.C_LEAKS.items()}
        del expected["coroutine"]
        self.assert_leaks(build("leaks/leaky.c", NO_CONTEXTS), expected)
        self.assert_leaks(build("leaks/elusive.c", NO_CONTEXTS), {
            name: size for name, size in test_leaks_elusive.LEAKS.items()
            if not re.search("coroutine|stack_in_struct|data_library", name)})


class Running(live.TestCase):
    def start_napping(self, *prefix):
        process = self.start(*prefix, scenarios(), "naps")
        return process, int(process.stdout.readline())

    def start_recorded(self):
        return self.start_napping(harness.HEAPLEDGER, "run", "-q", "--leaks", "-o", "test.heap")

    def test_scans_interrupt_no_sleep(self):
        process, pid = self.start_recorded()
        for _ in range(5):
            report = json.loads(self.heapledger("leaks", pid, "--format", "json").stdout)
            self.assertTrue(report["leaks"]["complete"])
        self.finish(process)

    def test_threads_that_come_and_go_are_all_held(self):
        process = self.start(harness.HEAPLEDGER, "run", "-q", "--leaks", "-o", "test.heap",
                             build("leaks/waiting.c"), "busy")
        self.assertEqual(process.stdout.readline(), "ready\n")
        for _ in range(5):
            report = json.loads(self.heapledger("leaks", process.pid, "--format", "json").stdout)
            self.assertEqual((report["totals"]["leaked"], report["leaks"]["complete"]), (0, True))
        self.assertEqual(process.communicate(timeout=60)[0], "0 disturbances\n")

    def test_a_stopped_server_is_scanned_and_a_killed_one_keeps_its_accounts(self):
        for number, figure in ((signal.SIGTERM, "leaked"), (signal.SIGKILL, "live")):
            with self.subTest(number):
                process, pid = self.start_recorded()
                os.kill(pid, number)
                process.wait(timeout=60)
                # The last few may still be in a register or a frame.
                found = self.recording("test.heap").under("make_tiny_blocks", figure)
                self.assertAlmostEqual(found, 3000, delta=9)

    def test_attach_says_what_to_do_instead(self):
        process, pid = self.start_napping()
        self.assertIn("uses musl", self.refusal("attach", pid))
        self.finish(process)

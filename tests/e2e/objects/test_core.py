"""The memory that inspect reads: cores of both writers, whole or not, and processes elsewhere."""
import os
import resource
import shlex
import shutil
import signal
import unittest
from pathlib import Path

from support import live

LOST = 5000


def kernel_writes_cores_here():
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    return (pattern.startswith("core") and "/" not in pattern
            and resource.getrlimit(resource.RLIMIT_CORE)[1] == resource.RLIM_INFINITY)


needs_kernel_cores = unittest.skipUnless(kernel_writes_cores_here(), "cores go elsewhere")


class CoreTest(live.TestCase):
    def launch(self, *arguments, prefix=()):
        self.program = self.compile("objects/dumped.c", "-pthread", "-Wl,--build-id")
        # A second arena would be 64 MiB of zeros in gcore's file.
        process = self.start(*prefix, self.program, *arguments, env={"MALLOC_ARENA_MAX": "1"})
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def gcore(self, process):
        self.execute("gdb", "-batch", "-nx", "--readnever", "-p", process.pid, "-ex", "gcore dump")
        return self.scratch / "dump"

    def crash(self, process, mask=0x33):
        Path(f"/proc/{process.pid}/coredump_filter").write_text(hex(mask))
        resource.prlimit(process.pid, resource.RLIMIT_CORE, (resource.RLIM_INFINITY,) * 2)
        process.send_signal(signal.SIGABRT)
        process.wait()
        core, = self.scratch.glob("core*")
        return core.rename(self.scratch / "crash")

    def inspect(self, target, *options):
        """Returns the summary, on one line, and the totals."""
        result = self.heapledger("inspect", target, "-o", "app.heap", *options)
        self.report = self.recording("app.heap").json()
        return " ".join((result.stdout + result.stderr).split()), self.report["totals"]

    def assert_whole(self, target, expected, *options):
        summary, totals = self.inspect(target, *options)
        self.assertEqual((totals["live"], totals["leaked"]), (expected["live"], LOST), summary)
        self.assertTrue(self.report["complete"], summary)
        return summary

    def assert_partial(self, target, reason):
        summary, totals = self.inspect(target)
        self.assertIn(reason, summary)
        self.assertFalse(self.report["complete"])
        return totals

    def test_gcore_s_file_reads_as_the_process_does_and_only_with_the_same_build(self):
        process = self.launch()
        _, alive = self.inspect(process.pid)
        core = self.gcore(process)
        self.assertIn("`shelf`", self.assert_whole(core, alive))

        copy = self.scratch / "root" / self.program.relative_to("/")
        copy.parent.mkdir(parents=True)
        shutil.move(str(self.program), copy)
        other = self.scratch / "other"
        self.compile("objects/dumped.c", "-pthread", "-Wl,--build-id", "-Dshelf=attic",
                     output=other.name)
        shutil.copy(other, self.program)
        summary = self.assert_whole(core, alive, "--exe", other)
        self.assertIn("is not the build that the process ran", summary)
        self.assertIn("no file of the same build", summary)
        self.assertNotIn("attic", summary)
        for options in (("--exe", copy), ("--sysroot", "root")):
            self.assertIn("`shelf`", self.assert_whole(core, alive, *options))

        os.truncate(core, core.stat().st_size // 2)
        self.assert_partial(core, "core is truncated")

    @needs_kernel_cores
    def test_the_kernel_s_core_reads_as_the_process_does(self):
        arguments = ["two words", "x" * 100]
        process = self.launch(*arguments)
        _, alive = self.inspect(process.pid)
        core = self.crash(process)
        self.assertIn("`shelf`", self.assert_whole(core, alive))
        self.assertEqual(shlex.split(self.report["command"])[1:], arguments)

        os.truncate(core, core.stat().st_size - (64 << 10))
        self.assertEqual(self.assert_partial(core, "core is truncated")["live"], alive["live"])

    def test_an_argument_that_the_program_has_wiped_stays_out(self):
        self.inspect(self.gcore(self.launch("wipe", "hunter2")))
        self.assertEqual(shlex.split(self.report["command"])[1:], ["wipe"])

    @needs_kernel_cores
    def test_a_filtered_core_is_named(self):
        self.assert_partial(self.crash(self.launch("hide")), "MADV_DONTDUMP")
        self.assert_partial(self.crash(self.launch(), mask=0x32), "set bit 0 of coredump_filter")

    @unittest.skipUnless(os.geteuid() == 0, "needs root")
    def test_a_process_in_a_container_is_read_with_its_own_files(self):
        if self.execute("unshare", "-mpf", "--mount-proc", "true", status=None).returncode:
            self.skipTest("namespaces are not allowed")
        script = 'mkdir in && mount -t tmpfs none in && cp "$0" in/app && exec in/app'
        outer = self.launch(prefix=("unshare", "-mpf", "--kill-child", "sh", "-c", script))
        pid = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
        summary, totals = self.inspect(pid)
        self.assertIn("`shelf`", summary)
        self.assertEqual(totals["leaked"], LOST)

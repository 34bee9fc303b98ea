"""Every function of a program is patched with the recorder's own code, and still works."""
import platform
import shutil
import unittest

from support import harness

SHOW_PLAN = harness.BUILD / "tests/show_plan"
SHAPES = 36


class Patches(harness.TestCase):
    def check(self, compiler, *flags, cpu=platform.machine(), runner=()):
        """Returns how many functions were called through their patches."""
        sources = harness.ROOT / "src"
        native = "gcc" if cpu == platform.machine() else f"{cpu}-linux-gnu-gcc"
        shapes = self.compile("executables/patches/shapes.c", "-c", "-g0", "-fPIE", *flags,
                              compiler=compiler, output="shapes.o")
        program = self.compile("executables/patches/patcher.c", f"-I{sources}",
                               f"-I{sources}/recorder/arch/{cpu}", shapes,
                               *(flag for flag in flags if flag == "-static"), compiler=native)
        verdicts = [line.split("\t")
                    for line in self.execute(SHOW_PLAN, program, "patches").stdout.splitlines()]
        expected = self.execute(*runner, program).stdout
        patched = self.execute(*runner, program, "patches")
        self.assertEqual(patched.stdout, expected)

        names = {line.split()[0] for line in expected.splitlines()[:SHAPES]}
        shown = [(name, reason) for name, reason in verdicts if name in names]
        refused = [(name, reason) for name, reason in shown if reason]
        self.assertEqual(len(shown), SHAPES)
        # Seven are tiny or begin with a loop, and only padding or a prologue can save them.
        self.assertLessEqual(len(refused), 7, refused)
        self.assertGreaterEqual(int(patched.stderr), SHAPES - len(refused))
        if "-static" in flags:
            refused = [reason for _, reason in verdicts if reason and "IFUNC" not in reason]
            self.assertLess(len(refused), len(verdicts) / 25)
        return int(patched.stderr)

    def test_each_compilers_functions_work_or_are_refused(self):
        landing = ("-fcf-protection" if platform.machine() == "x86_64"
                   else "-mbranch-protection=standard")
        for compiler in "gcc", "clang":
            for flags in ["-O0"], ["-O1", landing], ["-O2"], ["-Os"], ["-O3", landing]:
                with self.subTest(compiler=compiler, flags=flags):
                    self.check(compiler, *flags)

    def test_all_of_libc_works_patched(self):
        self.assertGreater(self.check("gcc", "-static"), 150)

    @unittest.skipUnless(shutil.which("aarch64-linux-gnu-gcc") and shutil.which("qemu-aarch64"),
                         "needs the cross compiler and qemu")
    def test_aarch64_functions_work_or_are_refused(self):
        runner = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
        gcc = ["aarch64-linux-gnu-gcc"]
        clang = ["clang", "--target=aarch64-linux-gnu", "-isystem/usr/aarch64-linux-gnu/include"]
        for command in ([*gcc, "-static"], [*gcc, "-mcmodel=tiny"],
                        [*clang, "-Os", "-mbranch-protection=standard"]):
            with self.subTest(command):
                self.check(*command, cpu="aarch64", runner=runner)

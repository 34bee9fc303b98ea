"""The code that attach runs in an AArch64 process, under qemu."""
import platform
import unittest

from support import live
from support.harness import ROOT


@unittest.skipIf(platform.machine() == "aarch64", "the other tests run on AArch64 already")
class EmulatedTest(live.TestCase):
    def test_the_aarch64_stub_makes_its_call_and_returns_through_the_frame(self):
        program = self.compile("live/stub_trip.c", "-Wall", "-Wextra", "-Werror", "-rdynamic",
                               f"-I{ROOT}/src", ROOT / "src/process/inject/cpu.c",
                               ROOT / "src/process/inject/cpu_aarch64.c", "-ldl",
                               compiler="aarch64-linux-gnu-gcc")
        self.execute("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", program)

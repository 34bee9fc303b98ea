"""The recorder's tests again, cross-built and run under qemu, with this machine's tool reading."""
import functools
import os
import platform
import re
import subprocess
import unittest

from support import harness
from executables import test_pools as pools
from recorder import test_allocators as allocators
from recorder import test_exactness as exactness
from recorder import test_libraries as libraries
from recorder import test_mappings as mappings
from recorder import test_processes as processes
from recorder import test_stacks as stacks

SYSROOT = "/usr/aarch64-linux-gnu"


@functools.lru_cache(maxsize=None)
def cross_build():
    """Returns the folder of the recorder's libraries. They sign their return addresses on a CPU
    that can."""
    folder = harness.BUILD / "aarch64"
    for command in (["-S", harness.ROOT, "-B", folder, "-DHEAPLEDGER_TOOL=OFF",
                     f"-DCMAKE_TOOLCHAIN_FILE={harness.ROOT}/cmake/aarch64-linux-gnu.cmake",
                     "-DBUILD_TESTING=OFF", "-DCMAKE_BUILD_TYPE=Release",
                     "-DCMAKE_RULE_MESSAGES=OFF",
                     "-DCMAKE_C_FLAGS=-mbranch-protection=standard"],
                    ["--build", folder, "--parallel", str(os.cpu_count())]):
        subprocess.run(["cmake", *command], check=True, stdout=subprocess.DEVNULL)
    return folder / "lib"


@functools.lru_cache(maxsize=None)
def qemu_refusal(options):
    """Old releases cannot sign addresses quickly, and new ones cannot choose the page size."""
    result = subprocess.run(["qemu-aarch64", *options, f"{SYSROOT}/lib/ld-linux-aarch64.so.1"],
                            capture_output=True, text=True)
    found = re.search("unknown option 'p'|.*pauth-impdef.*", result.stderr)
    return found and f"qemu: {found[0]}"


@unittest.skipIf(platform.machine() == "aarch64", "the other tests run on AArch64 already")
class Emulated:
    """Goes before a class of tests, to move them to AArch64."""
    CC, CXX, FLAGS = "aarch64-linux-gnu-gcc", "aarch64-linux-gnu-g++", ()
    QEMU = "-cpu", "cortex-a72"
    SEEDS = range(1)
    THREADS = 100
    BACKTRACE_PASSES_LAZY_BINDING = False

    def setUp(self):
        super().setUp()
        if refusal := qemu_refusal(self.QEMU):
            self.skipTest(refusal)

    def launch(self, library, command, settings, **options):
        return self.execute("qemu-aarch64", "-L", SYSROOT, *self.QEMU, "-E", "EMULATED=1",
                            "-E", f"LD_LIBRARY_PATH={SYSROOT}/lib",
                            "-E", f"LD_PRELOAD={cross_build() / library.name}", *command,
                            env=settings, **options)

    def record(self, *command, **options):
        return self.preloaded(*command, output=self.unused_output(), **options)

    def other_builds(self):
        return [self.build("stacks.c", "-O0", "-fno-omit-frame-pointer"),
                self.build("stacks.c", "--target=aarch64-linux-gnu", f"-I{SYSROOT}/include",
                           "-fasynchronous-unwind-tables", compiler="clang")]


class Protected(Emulated):
    """Return addresses are signed, in the recorder and in the programs."""
    FLAGS = ("-mbranch-protection=standard",)
    QEMU = "-cpu", "max,pauth-impdef=on"


class Pages16K(Emulated):
    QEMU = *Emulated.QEMU, "-p", "16384"


class Pages64K(Emulated):
    QEMU = *Emulated.QEMU, "-p", "65536"

    def setUp(self):
        super().setUp()
        version = self.execute("qemu-aarch64", "--version").stdout
        if "relative_path" in self.id() and "version 5." in version:
            self.skipTest("this qemu ends a file's mapping in mid-page, as no kernel does")


class Supervised(Emulated):
    """Plans need a supervisor, which records qemu too."""

    def emulator(self):
        return ("qemu-aarch64", "-L", SYSROOT, *self.QEMU, "-E", f"LD_LIBRARY_PATH={SYSROOT}/lib",
                "-E", f"LD_PRELOAD={cross_build() / harness.RECORDER.name}")

    def record(self, *command, **options):
        return super(Emulated, self).record(*self.emulator(), *command, **options)

    def assert_complete(self, report):
        """Newer systems' qemu is static and stripped."""
        self.assertEqual([note for note in report["notes"]
                          if note["partial"] and not note["text"].startswith("qemu-")], [])


class Scalable(Supervised):
    FLAGS = Protected.FLAGS
    QEMU = "-cpu", "max,sve256=on,pauth-impdef=on"


class WithoutAvx512(Supervised):
    """An older x86-64, whose vector registers are saved by other code."""
    CC, CXX, CPU = "gcc", "g++", "Haswell"

    def emulator(self):
        return "qemu-x86_64", "-cpu", self.CPU


class WithoutAvx(WithoutAvx512):
    CPU = "Nehalem"


# They are slow under qemu, and what they test is the same code on either CPU.
NATIVE_ONLY = {"test_stacks_stay_right_when_the_rules_outgrow_their_cache",
               "test_stacks_add_up_to_a_peak_that_threads_raced_to"}
# qemu makes up the list of mappings that this one takes for the truth.
NATIVE_ONLY |= {"test_huge_pages_count_whole_as_in_the_kernels_list"}
# qemu's own memory may move into the range.
NATIVE_ONLY |= {"test_unmapped_range_is_still_free_to_map_again"}


class Imports(harness.TestCase):
    def names(self, *options):
        lines = self.execute("nm", "--dynamic", *options).stdout.splitlines()
        return {line.split()[-1].split("@")[0] for line in lines if line.split()[-2] != "w"}

    @unittest.skipIf(platform.machine() == "aarch64", "musl's own tests run here")
    def test_musl_has_all_that_the_recorder_needs(self):
        """Or its loader refuses the program. It exports the same functions on every CPU."""
        needed = self.names("--undefined-only", cross_build() / harness.RECORDER.name)
        self.assertIn("getauxval", needed)
        musl = f"/lib/ld-musl-{platform.machine()}.so.1"
        self.assertEqual(needed - self.names("--defined-only", musl), set())


def load_tests(loader, suite, pattern):
    def add(machine, tests, names=None):
        moved = type(machine.__name__ + tests.__name__, (machine, tests), {})
        suite.addTests(moved(name) for name in names or loader.getTestCaseNames(moved)
                       if name not in NATIVE_ONLY)

    for machine in Emulated, Protected, Pages16K, Pages64K:
        add(machine, exactness.AgainstModel)
        add(machine, libraries.Libraries, None if machine is Emulated else
            ["test_a_deeply_bound_library_is_recorded_from_its_constructor_on",
             "test_a_relative_path_outlasts_a_change_of_directory"])
        # qemu can neither exec, nor wipe a page for a fork that skips the atfork handlers.
        add(machine, processes.Processes, ["test_child_that_only_frees_costs_no_image"])
    add(Emulated, processes.Processes, ["test_fork_from_any_thread_while_others_allocate"])
    for tests in stacks.Stacks, allocators.Operators, allocators.OwnAllocators, mappings.Mappings:
        add(Emulated, tests)
    add(Protected, stacks.Stacks)
    add(Supervised, pools.Transparency)
    for machine in Scalable, WithoutAvx512, WithoutAvx:
        add(machine, pools.Transparency, ["test_no_register_changes_around_a_pools_functions"])
    add(Pages64K, stacks.Stacks, ["test_a_coroutines_stack_ends_at_its_start_and_may_be_unmapped",
                                  "test_wrong_cfi_spoils_only_the_frames_above_it"])
    return suite

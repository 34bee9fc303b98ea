"""Blocks' types, against the tally of the programs that made them."""
import random
import re
import shutil
import unittest
from collections import Counter

from support import harness, live


class Types(live.TestCase):
    maxDiff = None

    def launch(self, *command):
        """Returns the pid, and how many blocks each type should have."""
        process = self.start(*command)
        tally = Counter()
        for line in process.stdout:
            if line.startswith("ready "):
                self.addCleanup(process.communicate, timeout=60)
                return int(line.split()[1]), tally
            tally[line.strip()] += 1
        self.fail(process.stderr.read())

    def types(self, name):
        report = self.recording(name).json("--by", "type", "--metric", "live", "--top", "all")
        # A lambda's name ends with its line, and clang gives a number its suffix.
        return Counter({re.sub(r" typed\.cpp:\d+$|(?<=\d)UL", "", entry["type"]):
                        entry["live_blocks"] for entry in report["entries"] if entry["type"]})

    def inspect(self, program, seed):
        pid, tally = self.launch(program, seed)
        self.summary = self.heapledger("inspect", pid, "-o", "walked.heap").stdout
        return self.types("walked.heap"), tally

    def scan(self, program, seed):
        pid, tally = self.launch(harness.HEAPLEDGER, "run", "--leaks", "-o", f"{seed}.heap",
                                 "--", program, seed)
        self.leaks = " ".join(self.heapledger("leaks", pid, "--top", "all").stdout.split())
        self.heapledger("snapshot", pid, "-o", "scanned.heap")
        return self.types("scanned.heap"), tally

    def assert_tallied(self, program, seed):
        found, tally = self.scan(program, seed)
        self.assertGreater(len(tally), 8)
        self.assertEqual(dict(found), dict(tally))
        # A chunk that glibc left larger than it had to could be a larger struct's.
        found, tally = self.inspect(program, seed)
        self.assertEqual((found - tally, set(found)), ({}, set(tally)))
        self.assertLessEqual(sum((tally - found).values()), sum(tally.values()) / 100)

    def compile_c(self, *flags, compiler="gcc", output="typed"):
        part = self.compile("objects/typed_part.c", "-c", *flags, compiler=compiler)
        return self.compile("objects/typed.c", part, *flags, compiler=compiler, output=output)

    def test_c(self):
        builds = [(compiler, level, version) for compiler in ("gcc", "clang")
                  for level in ("-O0", "-O2") for version in ("-gdwarf-4", "-gdwarf-5")]
        for seed, (compiler, *flags) in enumerate(builds):
            with self.subTest(compiler=compiler, flags=flags):
                program = self.compile_c(*flags, compiler=compiler, output=f"c{seed}")
                self.assert_tallied(program, seed)
                holders = self.heapledger("leaks", "walked.heap", "--top", "all").stdout
                self.assertIn("held by `world.root`", holders)

    def test_cpp(self):
        builds = [("g++", "-O2", "-gdwarf-5"), ("clang++", "-O0", "-gdwarf-4")]
        for seed, (compiler, *flags) in enumerate(builds):
            with self.subTest(compiler=compiler, flags=flags):
                program = self.compile("objects/typed.cpp", *flags, compiler=compiler,
                                       output=f"cpp{seed}")
                self.assert_tallied(program, seed)
                self.assertIn("→ World.by_name", self.leaks)
                self.assertRegex(self.leaks, r"cycle: Ring.on_close → lambda in lose_a_ring "
                                             r"typed.cpp:\d+ → Ring")

    @unittest.skipUnless(shutil.which("rustc"), "needs rustc")
    def test_rust(self):
        self.execute("rustc", "-g", "-Awarnings", "--edition=2021",
                     harness.PROGRAMS / "objects/typed.rs")
        self.assert_tallied("./typed", 1)

    def test_a_separate_compressed_debug_file(self):
        program = self.compile_c()
        self.execute("objcopy", "--only-keep-debug", "--compress-debug-sections", program,
                     "typed.debug")
        self.execute("objcopy", "--strip-all", "--add-gnu-debuglink=typed.debug", program)
        self.assert_tallied(program, 9)

    def test_a_type_that_only_a_library_defines(self):
        library = self.compile("objects/typed_part.c", "-shared", "-fPIC", output="libpart.so")
        self.assert_tallied(self.compile("objects/typed.c", library), 10)

    def test_damaged_debug_information_costs_only_types(self):
        program = self.compile_c()
        self.execute("objcopy", "--dump-section", ".debug_info=info", program)
        whole = (self.scratch / "info").read_bytes()
        for seed in range(12):
            generator, damaged = random.Random(seed), bytearray(whole)
            for _ in range(1 << seed % 6):
                damaged[generator.randrange(len(whole))] = generator.randrange(256)
            (self.scratch / "info").write_bytes(damaged)
            self.execute("objcopy", "--update-section", ".debug_info=info", program,
                         f"damaged{seed}")
            self.inspect(f"./damaged{seed}", 0)
            self.assertIn("`world", self.summary)

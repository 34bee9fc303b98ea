"""Frames get the names that users know, from wherever the right build's symbols are."""
import contextlib
import os
import pty
import re
import select
import shutil
import socket
import subprocess
import unittest
from pathlib import Path

from support import live
from support.harness import HEAPLEDGER, PROGRAMS, TestCase

INLINED = "main;cloned;outer;inner"


def allocators(recording):
    """Maps the live bytes of each stack to its frames from main on."""
    return {size: stack[stack.index("main") + 1:]
            for stack, size in recording.folded() if "main" in stack}


class Names(TestCase):
    def test_clones_and_cold_parts_have_their_functions_names(self):
        for compiler in "gcc", "clang":
            with self.subTest(compiler):
                recording = self.record(self.compile("symbols/clones.c", "-DSHORT",
                                                     compiler=compiler))
                self.assertEqual(recording.under(INLINED), 2001)
                self.assertEqual(recording.under("main;split"), 2002)

    def test_go_names_keep_words_that_are_suffixes_in_c(self):
        program = self.compile("symbols/go_names.c", "-g0", "-fno-toplevel-reorder")
        self.assertEqual(allocators(self.record(program))[4001],
                         ["runtime.clone", "main.part.1", "main.cold", "grow"])

    def test_a_function_inlined_back_into_itself_appears_once(self):
        self.assertEqual(allocators(self.record(self.compile("symbols/split.c")))[3001], ["parse"])

    def test_libc_functions_have_their_public_names(self):
        program = self.compile("symbols/clones.c", "-DSHORT")
        recording = self.record(program)
        self.assertEqual(recording.under("main;strdup"), len(str(program)) + 1)
        self.assertGreater(recording.under("main;fdopen"), 0)

    def test_cxx_names_are_qualified_whether_inlined_or_not(self):
        for build in ["g++"], ["g++", "-flto"], ["clang++"]:
            with self.subTest(build):
                program = self.compile("symbols/shapes.cpp", "-fno-optimize-sibling-calls",
                                       *build[1:], compiler=build[0])
                recording = self.record(program)
                stacks = allocators(recording)
                self.assertEqual(stacks[1001],
                                 ["shop::stock::Shelf::refill(unsigned long, char const*)",
                                  "shop::stock::Shelf::fill(unsigned long)"])
                self.assertEqual(stacks[1002], ["shop::stock::make<long>(long)"])
                self.assertRegex(stacks[1003][0], r"^shop::stock::\(anonymous namespace\)::hidden")
                self.assertEqual(stacks[1004 + 1005], ["shop::both_ways(unsigned long)"])
                self.assertRegex(stacks[1006][-1], r"^main::.*::operator\(\)\(int\) const$")

    @unittest.skipUnless(shutil.which("rustc"), "needs rustc")
    def test_rust_names_are_paths_without_hashes(self):
        self.execute("rustc", "-O", "-g", PROGRAMS / "symbols/names.rs")
        stack, = [stack for stack, size in self.record("./names").folded() if size == 3001]
        self.assertRegex(";".join(stack),
                         r"names::main;names::store::fill(::<u8>)?;names::store::room(::<u8>)?;")

    def test_source_paths_are_absolute(self):
        (self.scratch / "src").mkdir()
        shutil.copy(PROGRAMS / "symbols/clones.c", self.scratch / "src")
        for version in "-gdwarf-4", "-gdwarf-5":
            self.execute("gcc", version, "-DSHORT", "./src/../src/clones.c")
            report = self.record("./a.out").report("--by", "file", "--format", "json")
            self.assertIn(f'"{self.scratch.resolve()}/src/clones.c"', report)

    @unittest.skipUnless(shutil.which("node"), "needs node")
    def test_javascript_frames_are_named_from_the_perf_map(self):
        script = ("function hoard() { return new ArrayBuffer(7654321) }"
                  "globalThis.kept = hoard(); console.log(process.pid)")
        recording = self.record("node", "--perf-basic-prof", "--interpreted-frames-native-stack",
                                "-e", script)
        self.addCleanup(os.remove, f"/tmp/perf-{int(recording.result.stdout)}.map")
        self.assertGreaterEqual(recording.under("hoard", "allocated"), 7654321)


class Linkers(TestCase):
    def test_stacks_are_whole_without_an_eh_frame_header(self):
        for linker in "bfd", "lld":
            with self.subTest(linker):
                stacks = [self.record(self.compile("symbols/shapes.cpp", f"-fuse-ld={linker}",
                                                   f"-Wl,{option}")).folded()
                          for option in ("--eh-frame-hdr", "--no-eh-frame-hdr")]
                self.assertNotIn("EH_FRAME", self.execute("readelf", "-l", "shapes").stdout)
                self.assertTrue(any("main" in stack for stack, _ in stacks[0]))
                self.assertEqual(stacks[1], stacks[0])


class LibrariesWithoutFiles(live.TestCase):
    def library(self, function, *flags):
        return self.compile("symbols/plugin.c", "-shared", "-fPIC", f"-Dplugin_entry={function}",
                            *flags, output=function), function

    def test_exported_names_outlast_the_file_and_the_process(self):
        program = self.compile("symbols/unpacker.c", "-ldl")
        for style, ways in ("sha1", ["memfd", "before", "after"]), ("none", ["memfd", "before"]):
            libraries = [word for function in ("first", "second")
                         for word in self.library(function, f"-Wl,--build-id={style}")]
            for how in ways:
                with self.subTest(style=style, how=how):
                    recording = self.record(program, how, *libraries)
                    self.assertEqual(recording.under("main;first"), 4999)
                    self.assertEqual(recording.under("main;second"), 4998)

    def test_a_file_that_the_process_holds_gives_inlined_frames(self):
        run = self.start(HEAPLEDGER, "run", "-o", "app.heap",
                         self.compile("symbols/unpacker.c", "-ldl"), "memfd",
                         *self.library("first"))
        run.stdout.readline()
        self.wait_until(lambda: "memfd:copy" in Path(f"/proc/{run.pid}/maps").read_text())
        self.heapledger("snapshot", run.pid, "-o", "now.heap")
        self.finish(run)
        for name in "app.heap", "now.heap":
            self.assertEqual(self.recording(name).under("main;first;unexported;take"), 4999)


class Search(live.TestCase):
    """`program` is stripped; `kept/` holds what it was stripped of, where no search looks."""

    def build(self, *flags):
        self.program = self.compile("symbols/clones.c", "-DSHORT", *flags, output="program")
        self.whole = self.place(self.program, "kept/program")
        self.debug = self.scratch / "kept/program.dbg"
        self.execute("objcopy", "--only-keep-debug", "--compress-debug-sections", self.program,
                     self.debug)
        self.execute("objcopy", "--strip-all", f"--add-gnu-debuglink={self.debug}", self.program)

    def place(self, file, path):
        target = self.scratch / path
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, target)
        return target

    def build_id(self):
        return re.search(r"Build ID: (\w+)", self.execute("readelf", "-n", self.whole).stdout)[1]

    def other_build(self, *flags):
        return self.compile("symbols/clones.c", "-DSHORT", "-O1", *flags, output="other")

    def test_a_stripped_recording_is_resolved_later_from_each_layout(self):
        self.build()
        recording = self.record(self.program)
        self.assertRegex(recording.report("--format", "folded"), r"program\+0x[0-9a-f]+ 2001\n")
        self.program.unlink()
        by_id = f".build-id/{self.build_id()[:2]}/{self.build_id()[2:]}.debug"
        for option, file, path in [("--debug-dir", self.debug, by_id),
                                   ("--debug-dir", self.debug, "program.debug"),
                                   ("--debug-dir", self.whole, "program"),
                                   ("--sysroot", self.whole, f".{self.program}"),
                                   ("--sysroot", self.debug, f"usr/lib/debug/{by_id}")]:
            with self.subTest(option=option, path=path):
                placed = self.place(file, f"root/{path}")
                self.assertEqual(recording.under(INLINED, "live", option, "root"), 2001)
                shutil.copy(self.other_build(), placed)
                self.assertNotIn("cloned", recording.report("--format", "folded", option, "root"))
                placed.unlink()

    def test_a_debug_file_of_another_build_is_named(self):
        self.build()
        recording = self.record(self.program)
        self.place(self.other_build(), "old/program.debug")
        self.assertIn("old/program.debug is of another build of program",
                      " ".join(recording.report("--debug-dir", "old").split()))
        self.assertNotIn("another", recording.report("--debug-dir", "old", "--debug-dir", "kept"))

    def test_embedded_symbols_add_to_the_exported_ones(self):
        self.build("-rdynamic")
        # As on Fedora, they leave out what is exported.
        self.execute("objcopy", "--strip-all", "--keep-symbol=cloned*", "--wildcard", self.debug,
                     "mini")
        self.execute("xz", "mini")
        packed = (self.scratch / "mini.xz").read_bytes()
        for content, size in (packed, 2001), (packed[:-20], 0):
            (self.scratch / "section").write_bytes(content)
            self.execute("objcopy", "--add-section=.gnu_debugdata=section", self.program, "fedora")
            recording = self.record("./fedora")
            self.assertEqual(recording.under("main;cloned"), size)
            self.assertGreater(recording.under("main;strdup"), 0)

    def test_split_units_are_found_from_another_folder_and_in_a_debug_dir(self):
        for folder in "objects", "bin":
            (self.scratch / folder).mkdir()
        self.execute("gcc", "-O2", "-gdwarf-4", "-gsplit-dwarf", "-DSHORT", "-c",
                     f"-fdebug-prefix-map={self.scratch}=.", PROGRAMS / "symbols/clones.c",
                     "-o", "objects/clones.o")
        self.execute("gcc", "objects/clones.o", "-o", "bin/program")
        self.execute("env", "-C", "/", HEAPLEDGER, "run", "-o", self.scratch / "far.heap",
                     self.scratch / "bin/program")
        self.assertEqual(self.recording("far.heap").under(INLINED), 2001)

        self.place(self.scratch / "bin/program", "kept/program")
        self.execute("dwp", "-o", "kept/program.dwp", "objects/clones.dwo")
        self.execute("strip", "bin/program")
        shutil.rmtree(self.scratch / "objects")
        recording = self.record("bin/program")
        self.assertEqual(recording.under(INLINED, "live", "--debug-dir", "kept"), 2001)

    def test_a_debug_link_is_followed_with_or_without_a_build_id(self):
        for style in "sha1", "none":
            self.build(f"-Wl,--build-id={style}")
            for path in "program.dbg", ".debug/program.dbg":
                with self.subTest(style=style, path=path):
                    placed = self.place(self.debug, path)
                    self.assertEqual(self.record(self.program).under(INLINED), 2001)
                    shutil.copy(self.other_build(f"-Wl,--build-id={style}"), placed)
                    self.assertNotIn("cloned",
                                     self.record(self.program).report("--format", "folded"))
                    placed.unlink()

    def test_without_a_build_id_a_file_must_have_the_recorded_time(self):
        self.build("-Wl,--build-id=none")
        recording = self.record(self.program)
        self.place(self.debug, "program.dbg")
        self.assertEqual(recording.under(INLINED), 2001)
        os.utime(self.program, (1, 1))
        self.assertEqual(recording.under(INLINED), 0)

    def test_a_rebuild_during_the_run_lends_no_names_to_a_program_without_a_build_id(self):
        run, _ = self.start_obedient(HEAPLEDGER, "run", "-o", "app.heap",
                                     flags=("-Wl,--build-id=none",))
        os.replace(self.compile("live/obedient.c", "-ldl", "-Wl,--build-id=none",
                                "-Dkeep_pears=keep_plums", output="next"),
                   self.scratch / "obedient")
        self.tell(run, "pears 300")
        self.assertIn("Changed since", self.finish(run))
        self.assertEqual(self.recording("app.heap").under("keep_plums"), 0)

    def test_names_outlive_the_file_and_a_fifo_in_its_place_is_left_alone(self):
        program = self.compile("symbols/clones.c", "-DSHORT", "-g0")
        recording = self.record(program)
        self.execute("strip", program)
        self.assertEqual(recording.under("main;cloned"), 2001)
        program.unlink()
        os.mkfifo(program)
        self.assertEqual(recording.under("main;cloned"), 2001)

    def server(self):
        self.place(self.debug, f"server/buildid/{self.build_id()}/debuginfo")
        return {"DEBUGINFOD_URLS": f"file://{self.scratch}/server",
                "DEBUGINFOD_CACHE_PATH": str(self.scratch / "cache")}

    def test_debuginfod_is_asked_when_it_is_set_up(self):
        self.build()
        self.assertEqual(self.record(self.program, env=self.server()).under(INLINED), 2001)

    def test_a_scanned_program_does_not_wait_for_a_silent_server(self):
        self.build()
        with socket.create_server(("127.0.0.1", 0)) as silent:
            environment = {**self.server(), "DEBUGINFOD_TIMEOUT": "1000", "no_proxy": "127.0.0.1",
                           "DEBUGINFOD_URLS": f"http://127.0.0.1:{silent.getsockname()[1]}"}
            run = self.start(HEAPLEDGER, "run", "--leaks", "-o", "test.heap", "sh", "-c",
                             "./program; touch went_on", env=environment)
            self.wait_until((self.scratch / "went_on").exists)
        self.assertIn("DEBUGINFOD_URLS brought none", " ".join(self.finish(run).split()))

    def test_a_download_that_a_scan_did_not_wait_for_still_gives_lines(self):
        self.build()
        with socket.create_server(("127.0.0.1", 0)) as slow:
            environment = {**self.server(), "no_proxy": "127.0.0.1",
                           "DEBUGINFOD_URLS": f"http://127.0.0.1:{slow.getsockname()[1]}"}
            run = self.start(HEAPLEDGER, "run", "--leaks", "-o", "test.heap", "sh", "-c",
                             "./program; touch went_on", env=environment)
            self.wait_until((self.scratch / "went_on").exists)
            slow.settimeout(0.1)
            while run.poll() is None:
                with contextlib.suppress(socket.timeout), slow.accept()[0] as client:
                    is_wanted = self.build_id().encode() in client.recv(4096)
                    client.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + self.debug.read_bytes() if is_wanted
                                   else b"HTTP/1.0 404 Not Found\r\n\r\n")
        self.assertEqual(self.recording("test.heap").under(INLINED), 2001)

    def test_progress_shows_only_when_slow_and_is_erased(self):
        self.build()
        recording = self.record(self.program)
        environment = {**os.environ, **self.server()}
        served = self.scratch / f"server/buildid/{self.build_id()}/debuginfo"
        served.unlink()
        os.mkfifo(served)  # A download that lasts until the test has seen the progress.
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        command = [HEAPLEDGER, "report", recording.path]
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True,
                       env={**environment, "DEBUGINFOD_URLS": ""})
        self.assertFalse(select.select([screen], [], [], 0)[0])
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, env=environment):
            with open(served, "wb") as download:
                shown = os.read(screen, 4096) if select.select([screen], [], [], 30)[0] else b""
                download.write(self.debug.read_bytes())
        self.assertRegex(shown, rb"reading symbols, \d+%: program")
        while select.select([screen], [], [], 0.1)[0]:
            shown += os.read(screen, 4096)
        self.assertTrue(shown.endswith(b"\r\033[K"), shown)

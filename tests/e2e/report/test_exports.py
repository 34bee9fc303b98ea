"""The readers of pprof's and Massif's formats show the totals of the JSON report."""
import re
import tempfile
from pathlib import Path

from support import harness


class Exports(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.program = self.compile("html/library.c")
        self.recording = self.record(self.program)
        self.report = self.recording.json("--metric", "live", "--by", "function")
        self.totals = self.report["totals"]

    def pprof(self, *options, export=()):
        self.recording.report("-o", "out.pb.gz", *export)
        # Newer releases of Go build the tool on first use.
        cache = Path(tempfile.gettempdir()) / "heapledger-go-cache"
        return self.execute("go", "tool", "pprof", "-symbolize=none", *options, "out.pb.gz",
                            env={"GOCACHE": str(cache), "HOME": str(self.scratch)}).stdout

    def pprof_total(self, kind, *export):
        unit = ["-unit=B"] if kind.endswith("space") else []
        top = self.pprof("-top", f"-sample_index={kind}", *unit, export=export)
        return int(re.search(r"of (\d+)B? total", top)[1])

    def ms_print(self, *export):
        self.recording.report("-o", "out.massif", *export)
        text = self.execute("ms_print", "out.massif").stdout
        rows = re.findall(r"^ *(\d+) +([\d,]+) +([\d,]+) +[\d,]+ +0 +0$", text, re.MULTILINE)
        return text, [[int(field.replace(",", "")) for field in row] for row in rows]

    def test_pprof_shows_the_same_totals(self):
        for kind, name in (("alloc_objects", "allocations"), ("alloc_space", "allocated"),
                           ("inuse_objects", "live_blocks"), ("inuse_space", "live")):
            self.assertEqual(self.pprof_total(kind), self.totals[name], kind)
        self.assertGreater(self.totals["peak"], self.totals["live"])
        self.assertEqual(self.pprof_total("inuse_space", "--metric", "peak"), self.totals["peak"])

    def test_pprof_charges_the_same_functions(self):
        top = self.pprof("-top", "-unit=B", "-nodefraction=0")
        for function in ("shelve", "index_titles"):
            [live] = [entry["live"] for entry in self.report["entries"]
                      if entry["function"] == function]
            self.assertRegex(top, rf"% +{live}B +[\d.]+% +{function}\b")

    def test_pprof_lists_blocks_that_have_no_stack(self):
        self.recording.path = self.scratch / "calls.log"
        self.recording.path.write_text("= Start\n+ 0x1000 0x40\n")
        self.assertRegex(self.pprof("-top"), r"64B +100% +\[stack not recorded\]")

    def test_pprof_can_name_the_addresses_from_the_mapping_alone(self):
        raw = self.pprof("-raw")
        build_id = re.search(r"Build ID: (\w+)", self.execute("readelf", "-n", self.program).stdout)
        first = re.search(r"Mappings\n\d+: 0x(\w+)/0x\w+/0x(\w+) (\S+) (\w+)", raw)
        self.assertEqual((first[3], first[4]), (str(self.program), build_id[1]))
        address, line = re.search(r"0x(\w+) M=\d+ shelve [^:]+:(\d+)", raw).groups()
        offset = int(address, 16) - int(first[1], 16) + int(first[2], 16)
        self.assertRegex(self.execute("addr2line", "-fe", self.program, hex(offset)).stdout,
                         rf"^shelve\n.*library.c:{line}\b")

    def test_pprof_names_a_stripped_program_from_its_unstripped_copy(self):
        [live] = [entry["live"] for entry in self.report["entries"]
                  if entry["function"] == "shelve"]
        for flags in (["-fuse-ld=lld"], ["-fuse-ld=lld", "-no-pie"], ["-fuse-ld=bfd"],
                      ["-fuse-ld=lld", "-Wl,-z,separate-code"]):
            with self.subTest(flags):
                whole = self.compile("html/library.c", *flags, output="whole")
                self.execute("strip", whole, "-o", "stripped")
                self.recording = self.record("./stripped")
                self.assertRegex(self.pprof("-symbolize=local", "-top", "-unit=B", whole),
                                 rf"% +{live}B +[\d.]+% +shelve\b")

    def test_ms_print_shows_the_same_peak_and_end(self):
        text, snapshots = self.ms_print()
        peak = int(re.search(r"(\d+) \(peak\)", text)[1])
        self.assertEqual(snapshots[peak][2], self.totals["peak"])
        self.assertEqual(snapshots[-1][2], self.totals["live"])
        times = [time for _, time, _ in snapshots]
        self.assertEqual(times, sorted(times))
        self.assertRegex(text, r"\(4,000,000B\) 0x0: shelve \(library.c:\d+\)\n.*: main ")

    def test_massif_does_not_end_with_what_earlier_processes_left(self):
        self.recording = self.record("sh", "-c", '"$0"; "$0"; sleep 0.5; "$0"; true', self.program)
        self.assertGreater(self.recording.json()["totals"]["live"], 3 * self.totals["live"])
        self.assertLess(self.ms_print()[1][-1][2], self.totals["live"])
        self.assertEqual(self.ms_print("--process", self.program.name)[1][-1][2],
                         self.totals["live"])

    def test_exports_of_nothing_are_still_read(self):
        nothing = ("--filter", "no such function")
        self.assertEqual({total for _, _, total in self.ms_print(*nothing)[1]}, {0})
        self.assertIn("inuse_space", self.pprof("-raw", export=nothing))

    def test_open_writes_a_page_and_hands_it_to_the_desktop(self):
        opener = self.scratch / "xdg-open"
        opener.write_text('#!/bin/sh\necho "opened $1" >&2\n')
        opener.chmod(0o755)
        result = self.heapledger("report", "test.heap", "--open", env={"PATH": str(self.scratch)})
        page = self.scratch / "test.heap.html"
        self.assertIn(f"opened {page}", result.stderr)
        self.assertTrue(page.read_text().endswith("</html>\n"))

        opener.unlink()
        result = self.heapledger("report", "test.heap", "--open", env={"PATH": str(self.scratch)},
                                 status=2)
        self.assertIn("test.heap.html: written, but no browser could be started", result.stderr)

    def test_options_that_a_format_cannot_honour_are_refused(self):
        for options, cause in ((("--format", "html", "--top", "3"), "takes no --by, --top"),
                               (("--format", "pprof", "--metric", "temporary"), "no sample type"),
                               (("--format", "massif", "--metric", "allocated"), "live bytes only"),
                               (("--format", "json", "--open"), "--open is for HTML")):
            self.assertIn(cause, self.heapledger("report", "test.heap", *options, status=2).stderr)

"""mtrace and libmtrace logs as recordings."""
import gzip
import json
import random
import re
import subprocess

from support import harness
from support import made_logs
from support.made_logs import as_libmtrace, as_mtrace, history, line_of

CALLS, TOTALS = history(seed=1)
FORMS = {
    "2.35": as_mtrace(CALLS),
    "2.17": as_mtrace(CALLS, "@ /lib/libc.so.6:(__strdup-0x{0:x})[0x7f31c2a8cb{0:02x}] "),
    "no module": as_mtrace(CALLS, "@ [0x80484{0:02x}] "),
    "no caller": as_mtrace(CALLS, ""),
    **{form: as_libmtrace(CALLS, form) for form in ("compact", "readable", "readme")}}
BOTH = {name: FORMS[name] for name in ("2.35", "compact")}
LONGEST_LINE = 256 * 1024


def notes(report):
    return " ".join(note["text"] for note in report["notes"])


def zstd_frame(data):
    """One stored block, as RFC 8878 lays it out."""
    return b"\x28\xb5\x2f\xfd\x00\x58" + (len(data) << 3 | 1).to_bytes(3, "little") + data


class Reading(made_logs.TestCase):
    def test_every_dialect_gives_the_totals_of_the_history(self):
        for name, text in FORMS.items():
            with self.subTest(name):
                report = self.read(text)
                self.assert_totals(report, {**TOTALS, "skipped_lines": 0})
                self.assertTrue(report["complete"])
                self.assertIn(f"{TOTALS['unknown_frees']} frees of unknown blocks", notes(report))

    def test_a_long_log_of_many_blocks_adds_up(self):
        chance = random.Random(3)
        sizes = {chance.getrandbits(chance.randint(20, 64)) | 1: chance.getrandbits(40)
                 for _ in range(40000)}
        freed = chance.sample(sorted(sizes), 30000)
        text = "".join(f"+ {block:#x} 0x{size:X}\n" for block, size in sizes.items())
        peak = sum(sizes.values())
        self.assert_totals(self.read(text + "".join(f"- 0x{block:016X}\n" for block in freed)),
                           {"peak": peak, "live": peak - sum(sizes[block] for block in freed),
                            "unknown_frees": 0})

    def test_a_log_as_people_save_it_gives_the_same_totals(self):
        for name, text in BOTH.items():
            count = text.count("\n")
            for variant, skipped in (("\ufeff" + text.replace("\n", "\r\n"), 0),
                                     ("\n" + text.replace("\n", " \n\n"), 0),
                                     ("title\n" + text.replace("\n", "\n- 5 left\n"), count + 1),
                                     (re.sub(r"(?m)^(?=[@[#])", "50% [#1]... ", text), 0),
                                     (text + "bye", 1)):
                with self.subTest(name, start=variant[:30]):
                    report = self.read(variant)
                    self.assert_totals(report, {**TOTALS, "skipped_lines": skipped})
                    self.assertTrue(report["complete"])

    def test_packed_logs_are_read_from_files_and_pipes(self):
        data = FORMS["2.35"].encode()
        for pack in (bytes, gzip.compress, zstd_frame):
            packed = pack(data[:999]) + pack(data[999:])
            self.assert_totals(self.read(packed), TOTALS)
            piped = subprocess.run([harness.HEAPLEDGER, "report", "-", "--format", "json"],
                                   input=packed, capture_output=True, check=True)
            self.assert_totals(json.loads(piped.stdout), TOTALS)
            self.assertFalse(self.read(packed[:-3])["complete"])
        self.write(gzip.compress(data)[:-8] + bytes(8))
        self.assertIn("app.log: cannot decompress",
                      self.heapledger("report", "app.log", status=2).stderr)

    def test_a_cut_event_is_dropped_wherever_it_is_cut(self):
        for whole, last in (("+ 0x10 0x20\n", "@ a:[0x1] < 0x10\n> 0x30 0x40"),
                            ("[t:1][t:1.0] MA$(32)=0x10\n", "[t:1][t:1.0] FR$(0x10)")):
            for size in range(1, len(last) + 1):
                report = self.read(whole + last[:size])
                self.assertEqual((report["totals"]["live"], report["complete"]), (32, False), size)
        self.assertTrue(self.read("= Start\n= End")["complete"])

    def test_an_empty_log_is_called_empty_and_other_text_is_refused(self):
        for text in ("", "\ufeff\r\n\n"):
            report = self.read(text)
            self.assertIn("empty. If glibc was to write it", notes(report))
            self.assertEqual((report["log"]["format"], report["complete"]), ("empty", False))
        for content, cause in (("# Notes\n- 12\n+ add 0x1\n", "not a heapledger recording"),
                               ("- one line", "not a heapledger recording"),
                               (FORMS["2.35"].encode("utf-16"), "is UTF-16"),
                               (FORMS["2.35"].replace("\n", "\r"), "its lines end in CR"),
                               ("+ 0x10 0x1\r" * LONGEST_LINE, "its lines end in CR")):
            self.write(content)
            self.assertIn(f"app.log: {cause}",
                          self.heapledger("report", "app.log", status=2).stderr)

    def test_lines_are_read_up_to_the_limit_and_skipped_beyond_it(self):
        event = "@ app:[0x1] + 0x10 0x20"
        for length, live in ((LONGEST_LINE, 33), (LONGEST_LINE + 1, 1), (3 * LONGEST_LINE, 1)):
            report = self.read(f"= Start\n{event.rjust(length, 'x')}\n+ 0x50 0x1\n")
            self.assert_totals(report, {"live": live, "skipped_lines": int(live == 1), "lines": 3})
            self.assertEqual(report["complete"], live == 33)

    def test_a_damaged_event_makes_the_recording_partial(self):
        for text in ("= Start\n@ a:[0x1] + 0x10\n", "= Start\n@ a:[0x1] + 0@ a:[0x1] - 0x10\n",
                     "[t:1][t:1.0] FR$(0x0)\n[t:1][t:1.0] MA$(3\n"):
            report = self.read(text)
            self.assertFalse(report["complete"])
            self.assertIn("1 line with a damaged event (line 2)", notes(report))

    def test_an_impossible_size_or_time_is_damage_and_wraps_no_total(self):
        first = "[t:1][t:1.0] MA$(8)=0x10\n[t:1]"
        for text in ("+ 0x10 0x8\n+ 0x20 0xffffffffffffffff\n", first + "[t:1.0] CA$(-1, 2)=0x20\n",
                     first + "[t:1.0] MM&(0x0, -1, 3, 34, -1, 0)=0x1000\n",
                     first + f"[t:{2 ** 63}.0] MA$(8)=0x20\n"):
            report = self.read(text)
            self.assert_totals(report, {"peak": 8, "live": 8, "skipped_lines": 1})
            self.assertFalse(report["complete"])
        report = self.read("".join(f"+ {block:#x} {2 ** 55:#x}\n" for block in range(1, 513)))
        self.assert_totals(report, {"live": 255 * 2 ** 55, "skipped_lines": 257})
        self.assertTrue(self.read(f"+ (nil) {2 ** 63:#x}\n! 0x10 {2 ** 63:#x}\n")["complete"])

    def test_an_address_may_be_reused_before_its_release_is_logged(self):
        for middle, live in (("", 0x22), ("- 0x10\n", 0x20)):
            report = self.read(f"+ 0x10 0x1\n+ 0x10 0x2\n{middle}< 0x10\n> 0x50 0x20\n")
            self.assert_totals(report, {"live": live, "unknown_frees": 0})
            self.assertTrue(report["complete"])
        self.assert_totals(self.read("+ 0x10 0x1\n+ 0x10 0x2\n- 0x10\n"), {"live": 2})
        report = self.read("+ 0x10 0x1\n+ 0x10 0x2\n")
        self.assertEqual((report["totals"]["live"], report["complete"]), (2, False))

    def test_an_old_glibc_frees_with_a_failure_of_size_zero(self):
        self.assert_totals(self.read("+ 0x10 0x8\n! 0x10 0\n+ (nil) 0x8\n"),
                           {"live": 0, "allocations": 1})

    def test_joined_logs_are_processes_with_addresses_of_their_own(self):
        report = self.read(FORMS["2.35"] * 2)
        self.assertEqual([process["totals"]["live"] for process in report["processes"]],
                         [TOTALS["live"]] * 2)

    def test_mappings_are_kept_apart_and_may_be_cut(self):
        calls = ["MM&(0x0, 16384, 7, 34, -1, 0)=0x10000", "MU&(0x11000, 1)=0", "MLA#(1)=0",
                 "MM&(0x0, 4096, 3, 34, -1, 0)=0xffffffff", "MU&(0x10000, 4096)=-1", "MUA#()=0",
                 "ME$(64, 10)=0x40", "CA$(3, 5)=0x80", "MS!(0x40, 0, 10)", "RE$(0x80, 0)=0x0"]
        report = self.read("".join(f"[t:5][t:1.000001] {call}\n" for call in calls))
        self.assert_totals(report, {"live": 10, "allocated": 25, "skipped_lines": 0})
        self.assertEqual([report["mapped"][key] for key in ("peak", "live", "live_blocks")],
                         [16384, 12288, 2])
        self.assertIn("1 mapping both writable and executable", notes(report))

    def test_libmtrace_gives_stacks_threads_and_a_timeline(self):
        for form in ("compact", "readable"):
            report = self.read(FORMS[form], "--metric", "live")
            self.assertEqual({tuple(place["function"] for place in entry["stack"])
                              for entry in report["entries"]}, {("shed::fill", "main")})
            self.assertEqual(report["processes"][0]["threads"], 3)
            ticks = report["timeline"]
            self.assertEqual((ticks[-1]["elapsed_ns"], ticks[-1]["heap"]),
                             ((len(CALLS) - 1) * 10**6, TOTALS["live"]))
            self.assertEqual(max(tick["heap_high"] for tick in ticks), TOTALS["peak"])
            self.assertTrue(30 < len(ticks) <= 80, len(ticks))

    def test_a_stretch_of_a_timed_log_has_its_own_allocations(self):
        text = "".join(f"[t:5][t:{second}.000000] malloc(8)={second:#x}\n"
                       + ("# [<0x10>] late+0x1\n" if second > 500 else "# [<0x20>] early+0x1\n")
                       for second in range(1, 1001))
        report = self.read(text, "--from", "600s", "--metric", "allocations")
        self.assertEqual([entry["function"] for entry in report["entries"]], ["late"])

    def test_json_gives_each_caller_as_it_was_logged(self):
        text = "@ ./a b:(_Z1fv-0x10)[0x1139] + 0x10 0x8\n@ ./c.so:[0x1139] + 0x20 0x9\n- 0x20\n"
        keys = "module symbol offset address live live_blocks allocations".split()
        self.assertEqual([[caller[key] for key in keys]
                          for caller in self.read(text)["log"]["callers"]],
                         [["./c.so", None, None, "0x1139", 0, 0, 1],
                          ["./a b", "_Z1fv", -16, "0x1139", 8, 1, 1]])


class Resolving(made_logs.TestCase):
    def lines(self, *options):
        report = self.read(None, *options)
        return {caller["live"]: (caller["function"], caller["line"])
                for caller in report["log"]["callers"] if caller["live"] >= 64}

    def assert_resolved(self, *options):
        self.assertEqual(self.lines(*options),
                         {300: ("plant", line_of("plant")), 64: ("main", line_of("main"))})

    def rewrite(self, replace):
        """Keeps the program's own calls, with `replace(symbol and offset, address)` as caller."""
        text = re.sub(r"@ \./orchard:(\(.*\))?\[(0x\w+)\]",
                      lambda match: "@ " + replace(match[1] or "", int(match[2], 16)),
                      (self.scratch / "app.log").read_text())
        self.write(text)

    def test_callers_become_lines_however_the_program_was_linked(self):
        for flags, name in (([], "pie"), (["-no-pie"], "fixed"), (["-rdynamic"], "my app"),
                            (["-fno-plt", "-Wl,--build-id=none"], "plain")):
            with self.subTest(name):
                self.trace_orchard(*flags, output=name)
                self.assert_resolved()
                self.assert_totals(self.read(), {"live": 371, "live_blocks": 5, "unknown_frees": 1})

    def test_a_moved_program_is_named_with_exe_and_another_build_is_refused(self):
        self.trace_orchard().rename(self.scratch / "moved")
        self.assertRegex(self.heapledger("report", "app.log").stdout, "Not found: orchard.*--exe")
        self.assert_resolved("--exe", "moved")
        self.orchard("-DREBUILT")
        self.assertEqual(self.lines(), {300: (None, None), 64: (None, None)})
        self.assertIn("orchard does not fit", notes(self.read(None, "--exe", "orchard")))
        self.assertIn("--exe app.log: not a 64-bit ELF",
                      self.heapledger("report", "app.log", "--exe", "app.log", status=2).stderr)

    def test_absolute_addresses_of_an_old_glibc_need_no_offset(self):
        for flags in ([], ["-rdynamic"]):
            self.trace_orchard(*flags)
            self.rewrite(lambda symbol, at: f"./orchard:{symbol}[{at + 0x55d0a3c00000:#x}]")
            self.assert_resolved()

    def test_a_running_process_places_callers_that_name_no_module(self):
        program = self.orchard()
        with subprocess.Popen(["./orchard", "wait"], cwd=self.scratch, env=made_logs.TRACED,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
            pid = process.stdout.readline().strip()
            with open(f"/proc/{pid}/maps") as maps:
                base = next(int(line.split("-")[0], 16) for line in maps if "/orchard" in line)
            # Before glibc 2.35, the logged addresses are absolute already.
            self.rewrite(lambda _, at: f"[{at + base * (at < base):#x}]")
            program.unlink()
            self.assert_resolved("--pid", pid)
        report = self.read(None, "--pid", pid)
        self.assertFalse(report["log"]["live_process"])
        self.assertIn("has ended", notes(report))

    def test_exe_gives_libmtrace_frames_their_lines(self):
        self.trace_orchard("-rdynamic")
        calls = re.findall(r"orchard:\((\w+)\+(?:0x)?(\w+)\)\[(\w+)\] [+>] (\w+) (0x64|0x40)\n",
                           (self.scratch / "app.log").read_text())
        self.write("".join(f"[t:9][t:1.000000] malloc({int(size, 16)})={block}\n"
                           f"# [<{int(at, 16) + 0x800af000:#x}>] {name}+0x{offset}\n"
                           "# [<0xfd24624a>] start+0x7a\n"
                           for name, offset, at, block, size in calls))
        self.assert_resolved("--exe", "orchard")

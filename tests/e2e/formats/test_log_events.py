"""heapledger events, on logs."""
import json
import re

from support import made_logs
from support.made_logs import as_libmtrace, as_mtrace, history

CALLS, TOTALS = history(seed=2)


class Events(made_logs.TestCase):
    def events(self, *options, **more):
        return self.heapledger("events", "app.log", *options, **more)

    def listed(self, *options):
        return json.loads(self.events("--format", "json", *options).stdout)

    def test_every_call_is_listed_in_order_with_its_thread_time_and_stack(self):
        self.write(as_libmtrace(CALLS))
        listed = self.listed()
        self.assertEqual(
            [(event["call"], int(event["block"], 16), event["thread"], event["elapsed_ns"],
              listed["stacks"][str(event["stack"])][1]["address"]) for event in listed["events"]],
            [(name, old if name == "free" else new, 70 + number % 3, number * 10**6,
              hex(made_logs.STACKS[site][1][0]))
             for number, (name, old, new, _, site) in enumerate(CALLS)])
        self.assertEqual(sum("unknown" in event for event in listed["events"]),
                         TOTALS["unknown_frees"])
        lines = self.events("--depth", "1").stdout.splitlines()
        self.assertEqual(len(lines), len(CALLS) + 1)
        self.assertRegex(lines[2], r"0\.001000 +71 .* shed::fill ← main")

    def test_filters_pick_by_thread_time_and_size(self):
        self.write(as_libmtrace(CALLS))
        chosen = self.listed("--thread", "71", "--from", "10ms", "--to", "0.019")["events"]
        self.assertEqual([event["elapsed_ns"] // 10**6 for event in chosen], [10, 13, 16, 19])
        chosen = self.listed("--min-size", "2", "--max-size", "4K")["events"]
        self.assertEqual(chosen, [event for event in self.listed()["events"]
                                  if {event["size"], event.get("old_size")} & {8, 24, 4096}])

    def test_a_log_filtered_by_size_still_balances(self):
        self.write("+ 0x10 0x8\n< 0x10\n> 0x20 0x800\n< 0x20\n> 0x30 0x8\n- 0x30\n")
        self.assertEqual(self.events("--format", "mtrace", "--min-size", "1K").stdout,
                         "= Start\n+ 0x20 0x800\n- 0x20\n= End\n")

    def test_a_piped_log_is_written_back_as_it_came(self):
        text = as_mtrace([call for call in CALLS if call[1] or call[2]], "@ ./app:[0x11{0:02x}] ")
        result = self.heapledger("events", "-", "--format", "mtrace", input=text)
        self.assertEqual(result.stdout, text + "= End\n")
        self.assertIn("frees of unknown blocks", result.stderr)

    def test_the_script_of_glibc_reads_the_mtrace_form_even_with_a_space_in_a_path(self):
        self.trace_orchard(output="my app")
        self.events("-o", "out.mtrace")
        table = self.execute("mtrace", "out.mtrace", status=1).stdout
        sizes = re.findall(r"(?m)^0x\w+ +(0x\w+) +at", table)
        self.assertEqual(sorted(int(size, 16) for size in sizes), [7, 64, 100, 100, 100])
        self.assertIn(f"plant orchard.c:{made_logs.line_of('plant')}",
                      self.heapledger("events", "out.mtrace").stdout)

    def test_what_cannot_be_done_is_refused_with_the_cause(self):
        self.write(as_mtrace(CALLS))
        for options, cause in ((["--thread", "1"], "no threads"), (["--to", "1s"], "no times"),
                               (["--min-size", "2K", "--max-size", "1K"], "above"),
                               (["-o", "app.log"], "choose another -o")):
            self.assertIn(cause, self.events(*options, status=2).stderr)
        self.assertIn("run --events",
                      self.heapledger("events", self.record("true").path, status=2).stderr)

    def test_names_in_a_log_cannot_control_the_terminal(self):
        self.write("@ ./a\x1b[2J:(f\x1b[2J+1)[0x1] + 0x10 0x8\n")
        for form in ("text", "json", "mtrace"):
            self.assertNotIn("\x1b", self.events("--format", form).stdout)

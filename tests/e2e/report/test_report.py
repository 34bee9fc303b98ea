"""The report command and the command line around it."""
import json
import os
import pty
import subprocess

from support import harness

MIB = 1 << 20


class CommandLine(harness.TestCase):
    def test_help_and_version_go_to_standard_output(self):
        self.assertIn("heapledger report app.heap", self.heapledger("--help").stdout)
        self.assertIn("--debug-dir", self.heapledger("report", "--help").stdout)
        self.assertIn("--metric", self.heapledger("help", "report").stdout)
        self.assertRegex(self.heapledger("--version").stdout, r"^heapledger \d+\.\d+\.\d+\n$")
        self.assertIn("Usage", self.heapledger(status=2).stderr)

    def test_a_mistake_is_one_safe_line_and_status_2(self):
        (self.scratch / "empty.heap").touch()
        for arguments, message in [
                ([], "needs a recording"),
                (["a", "b"], "one recording"),
                (["gone\033[2J.heap"], r"gone\x1b[2J.heap: cannot open"),
                (["empty.heap"], "empty.heap: is empty"),
                (["/dev/zero"], "not a recording"),
                (["a", "--metric", "size"], "'size' is not one of peak, live"),
                (["a", "--top", "-1"], "--top: '-1'"),
                (["a", "--bogus"], "unknown option --bogus"),
                (["a", "-xy"], "unknown option -xy"),
                (["a", "--metrc=live"], "unknown option --metrc; did you mean --metric?"),
                (["a", "-tree"], "did you mean --tree?"),
                (["a", "--tree=3"], "--tree takes no value"),
                (["a", "-o", "flame.SVG"], "flame.SVG: this command writes no svg"),
                (["a", "--by"], "--by needs a value"),
                (["a", "--tree", "--format", "json"], "--tree is for text")]:
            with self.subTest(arguments):
                result = self.heapledger("report", *arguments, status=2)
                self.assertRegex(result.stderr, r"^heapledger: .*\n$")
                self.assertIn(message, result.stderr)

    def test_the_pid_of_a_recorded_process_stands_for_its_recording(self):
        printed = self.record("sh", "-c", '"$0" report $$ && touch $$ && "$0" report $$',
                              harness.HEAPLEDGER, flags=["--no-children"]).result.stdout
        self.assertRegex(printed, r"^sh is still running(?s:.*)\nRead 0 lines of \d+")

    def test_run_may_be_left_out(self):
        result = self.heapledger("-o", "a b.heap", "sh", "-c", "exit 7", status=7)
        self.assertIn("exited with status 7", result.stderr)
        self.assertIn("Next: heapledger report 'a b.heap' --format html", result.stderr)
        self.assertIn("use heapledger report", self.heapledger("a b.heap", status=2).stderr)


class Report(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.recording = self.record(self.compile("report_sample.c"))

    def refused(self, *options, **keywords):
        return self.heapledger("report", self.recording.path, *options, status=2, **keywords).stderr

    def test_summary_and_report_name_the_users_code(self):
        for text in self.recording.result.stderr, self.recording.report():
            self.assertRegex(text, r"3\.00 MiB +75% +pool_take +report_sample\.c:\d+ +via xmalloc")
            self.assertNotIn("__libc_start", text)
        self.assertRegex(self.recording.report("--wrapper", "pool_*"),
                         r"75% +load_table\w+ +report_sample\.c:\d+ +via pool_take")

    def test_metrics_groupings_and_selections_give_the_programs_figures(self):
        def values(key, *options):
            entries = self.recording.json(*options)["entries"]
            return {entry[key]: entry["value"] for entry in entries}

        self.assertEqual(values("function", "--metric", "temporary"), {"churn": 1000})
        self.assertEqual(values("thread", "--by", "thread")["worker"], MIB)
        self.assertEqual(values("function", "--mapped"), {"main": 2 * MIB})
        for pattern in "load_table", "load*terminal":
            self.assertEqual(values("function", "--filter", pattern), {"pool_take": 3 * MIB})
        parent, child = self.recording.json("--process", "report_sample")["processes"]
        self.assertEqual(self.recording.json()["totals"]["peak"], parent["totals"]["peak"])
        self.assertEqual(values("function", "--pid", child["pid"]), {"main": 5000})
        self.assertIn("the recording has report_sample", self.refused("--process", "other"))
        self.assertIn(f"{child['pid']} (report_sample)", self.refused("--pid", 0))
        self.assertIn("no leak scan", self.refused("--metric", "leaked"))

    def test_input_may_be_a_pipe_and_output_a_file(self):
        self.execute("sh", "-c", f"cat test.heap | '{harness.HEAPLEDGER}' report - -o out.json")
        self.assertEqual(json.loads((self.scratch / "out.json").read_text()), self.recording.json())

    def test_a_files_ending_picks_the_format_in_every_command(self):
        self.record(self.scratch / "report_sample", flags=["--leaks", "--events"])
        for command in ["leaks"], ["diff", "test.heap"], ["events", "--min-size=2M"]:
            self.heapledger(*command, "test.heap", "-o", "out.JSON")
            self.assertEqual((self.scratch / "out.JSON").read_text(),
                             self.heapledger(*command, "test.heap", "--format=json").stdout)
            self.heapledger(*command, "test.heap", "-o", "test.heap", status=2)
        self.recording.report("-o", "page.htm")
        self.assertIn("<html", (self.scratch / "page.htm").read_text())

    def test_a_folder_of_symbols_that_is_not_there_is_noted(self):
        self.assertIn("--debug-dir gone: there is no such folder",
                      self.recording.report("--debug-dir", ".", "--debug-dir", "gone"))

    def test_output_never_replaces_the_recording_and_never_fails_silently(self):
        before = self.recording.path.read_bytes()
        os.link(self.recording.path, self.scratch / "alias")
        self.assertIn("is the recording itself", self.refused("-o", "alias"))
        with self.recording.path.open() as stream:
            self.heapledger("report", "-", "-o", "alias", stdin=stream, status=2)
        self.assertEqual(self.recording.path.read_bytes(), before)
        self.assertIn("No space left", self.refused("-o", "/dev/full"))
        self.assertIn("no/such: cannot write", self.refused("-o", "no/such"))

    def test_a_reader_that_leaves_is_no_error(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for default_sigpipe in True, False:
            result = subprocess.run([harness.HEAPLEDGER, "report", self.recording.path],
                                    stdout=writer, stderr=subprocess.PIPE,
                                    restore_signals=default_sigpipe)
            self.assertEqual(result.stderr, b"")

    def on_terminal(self, **env):
        controller, terminal = pty.openpty()
        self.addCleanup(os.close, controller)
        subprocess.run([harness.HEAPLEDGER, "report", self.recording.path, "--top", "1", "--by",
                        "line"], stdout=terminal, env=env, check=True)
        os.close(terminal)
        return os.read(controller, 4096)

    def test_colour_and_width_suit_the_terminal(self):
        self.assertIn(b"\033[", self.on_terminal(TERM="xterm"))
        self.assertNotIn(b"\033[", self.on_terminal(TERM="xterm", NO_COLOR="1"))
        self.assertNotIn(b"\033[", self.on_terminal(TERM="dumb"))
        self.assertNotIn("\033[", self.recording.report())
        for words, coloured in ([], True), (["always"], True), (["never"], False):
            text = self.heapledger("report", "test.heap", "--color", *words).stdout
            self.assertEqual("\033[" in text, coloured)
        for width in 40, 60, 80:
            for view in [], ["--tree"], ["--by", "stack"]:
                text = self.heapledger("report", self.recording.path, *view,
                                       env={"COLUMNS": str(width)}).stdout
                self.assertLessEqual(max(map(len, text.splitlines())), width, text)

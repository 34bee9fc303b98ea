"""`top`, driven through a tmux server of the test's own."""
import re
import shlex

from support import live
from support.harness import HEAPLEDGER


class TopTest(live.TestCase):
    def tmux(self, *words, **options):
        return self.execute("tmux", "-u", "-f", "/dev/null", "-S", self.scratch / "tmux", *words,
                            env={"SHELL": "/bin/sh"}, **options).stdout

    def start_top(self, subject, interval="20ms", columns=100):
        top = shlex.join([str(HEAPLEDGER), "top", "-d", interval, str(subject)])
        self.tmux("new-session", "-d", "-x", columns, "-y", 30,
                  f'trap : INT; echo shell screen; modes=$(stty -g); {top}; status=$?; '
                  f'[ "$modes" = "$(stty -g)" ] && echo "restored $status"; read line')
        self.addCleanup(self.tmux, "kill-server", status=None)

    def expect(self, pattern, *keys):
        """Presses the keys, and waits for a screen that matches."""
        if keys:
            self.tmux("send-keys", *keys)
        screens = []

        def matches():
            screens.append(self.tmux("capture-pane", "-p"))
            return re.search(pattern, screens[-1], re.S)
        self.wait_until(matches, lambda: f"no {pattern} in\n{screens[-1]}")
        return screens[-1]

    def start_run(self, *prefix):
        return self.start_obedient(HEAPLEDGER, "run", "-o", "app.heap", "--", *prefix)

    def test_a_server_that_has_taken_a_title_keeps_its_name(self):
        _, pid = self.start_obedient("bash", "-c", 'exec -a "server unix:/run/a.sock" "$0"')
        self.heapledger("attach", pid, "--for", "0", "-o", "app.heap")
        self.start_top("app.heap")
        self.expect(rf"^server \(pid {pid}\)")

    def test_it_finds_a_process_whose_main_thread_has_exited(self):
        run = self.start(HEAPLEDGER, "-o", "app.heap", self.compile("live/headless.c"))
        pid = int(run.stdout.readline())
        self.tell(run, "go")
        self.start_top(pid)
        self.expect(r"resident +[\d.]+ MiB.*allocate  headless\.c")

    def test_it_follows_a_program_and_obeys_keys(self):
        run, pid = self.start_run()
        self.tell(run, "apples 1048576", "pears 2048")
        self.start_top(pid)
        screen = self.expect(r"1\.00 MiB[^\n]*keep_apples  obedient\.c:\d+"
                             r".*2\.00 KiB[^\n]*keep_pears")
        self.assertRegex(screen, r"heap +1\.00 MiB.*█(.|\n)*resident +[\d.]+ MiB")

        self.tell(run, "apples 1048576")
        self.expect(r"2\.00 MiB +\+1\.00 MiB[^\n]*keep_apples")
        self.expect(r"growth 0 since the mark", "m")
        self.tell(run, "pears 100")
        self.expect(r"▼GROWTH.*\+100 B[^\n]*keep_pears.* 0 [^\n]*keep_apples")
        self.expect(r"#0 +keep_pears.*#1 +obey.*#2 +main", "Enter")
        self.expect(r"▼LIVE.*keep_apples.*keep_pears", "Left", "l")

        screen = self.expect(r"live 2\.10 KiB.*matching pear\n", "/", "pearx", "BSpace", "Enter")
        self.assertNotIn("keep_apples", screen)
        self.expect("keep_apples", "Escape")

        self.tmux("resize-window", "-x", 60, "-y", 8)
        self.expect(r"\A([^\n]*\n){7}q quit")
        self.tmux("resize-window", "-x", 2, "-y", 2)
        self.tmux("resize-window", "-x", 120, "-y", 40)
        self.expect(r"\A([^\n]*\n){39}q quit")

        run.stdin.write(f"churn {10**12}\n")
        self.expect(r"▼ALLOCS/S[^\n]*\n[^\n]*\d,\d{3}[^\n]*churn", "r")
        run.terminate()
        self.expect("(killed|ended) after")  # It may look before the supervisor has.
        self.expect(r"shell screen\nrestored 0", "q")

    def test_it_picks_a_process_and_ctrl_c_restores_the_terminal(self):
        run, pid = self.start_run("sh", "-c", '"$0"; true')
        self.tell(run, "apples 1048576")
        self.start_top("app.heap")
        self.expect(r"all processes: recording")
        self.expect(rf"PROCESS.*all processes.*obedient \(pid {pid}\).*sh \(pid", "p")
        screen = self.expect(r"\Ash \(pid.*PLACE", "End", "Enter")
        self.assertNotIn("keep_apples", screen)
        self.expect(r"\Ashell screen\n[^\n]*restored", "C-c")
        self.finish(run)

    def test_a_run_that_ends_between_readings_shows_its_last_figures(self):
        run, pid = self.start_run()
        self.start_top(pid, "1h")
        self.expect("recording for")
        self.tell(run, "apples 1048576")
        self.finish(run)
        self.expect(r"ended after.*live 1\.00 MiB.*heap +1\.00 MiB.*keep_apples", "m")

    def test_a_recording_that_vanishes_is_not_said_to_have_ended(self):
        self.start_run()
        self.start_top("app.heap")
        self.expect("recording for")
        (self.scratch / "app.heap.d").rename(self.scratch / "moved")
        self.expect("gone, last seen after")

    def test_it_says_when_counting_is_paused(self):
        _, pid = self.start_run()
        self.start_top(pid)
        self.heapledger("stop", pid)
        self.expect("PAUSED")
        self.assertIn("heapledger start", " ".join(self.recording("app.heap.d").report().split()))

    def test_it_says_that_a_program_was_killed(self):
        self.record("sh", "-c", "kill -9 $$", status=137)
        self.start_top("test.heap")
        self.expect("killed after")

    def test_it_points_to_the_note_that_the_timeline_has_stopped(self):
        run, pid = self.start_run()
        self.wait_until(lambda: self.recording("app.heap.d").json()["timeline"][1:])
        self.start_top(pid)
        self.assertNotIn("notes", self.expect("recording for"))
        run.kill()
        self.expect(r"with notes \(see report\)")

    def test_it_shows_a_sealed_recording_and_no_escape_gets_through(self):
        self.record(self.compile("live/obedient.c", "-ldl"), "\x1b]2;title\a", input="pears 4096\n")
        self.start_top("test.heap")
        self.expect(r"ended after.*\\x1b.*4\.00 KiB[^\n]*keep_pears")

    def test_a_narrow_screen_keeps_the_names_and_marks_what_it_cuts(self):
        self.record(self.compile("live/obedient.c", "-ldl"), input="pears 4096\n")
        self.start_top("test.heap", columns=40)
        self.expect(r"LIVE +GROWTH  PLACE\n *4\.00 KiB[^\n]*keep_pears  obedi…\n")
        self.expect(r"LIVE +▼ALLOCS/S  PLACE", "r")

    def test_a_log_gets_no_pid_time_or_rate_that_it_lacks(self):
        (self.scratch / "app.log").write_text("= Start\n@ ./app:(make+18)[0x11a1] + 0x1000 0x64\n")
        self.start_top("app.log")
        self.expect(r"\Aapp: ended   app.log\nlive 100 B in 1 block\n.*100 B[^\n]*make")

    def test_each_caller_of_a_finished_recording_has_its_own_growth(self):
        (self.scratch / "app.log").write_text("".join(
            f"[t:7][t:{second}.000000] malloc({size})={second << 20 | size:#x}\n"
            f"# [<0x11>] grow+0x1\n# [<{size:#x}>] {caller}+0x2\n"
            for second in range(1, 101) for caller, size in (("much", 30720), ("little", 10240))))
        self.start_top("app.log")
        self.expect("lasting growth")
        screen = self.expect("STACK.*little", "Enter")
        much, little = re.search(r"\+([\d.]+) MiB.*much\n.*\+(\d+) KiB.*little", screen).groups()
        self.assertAlmostEqual(float(much) * 1024 / int(little), 3, delta=0.05)

    def test_it_needs_a_terminal(self):
        self.assertIn("needs a terminal", self.refusal("top", "app.heap"))

"""The recorder follows a whole process tree, and says what it could not follow."""
import ctypes
import os
import re
import shutil
import unittest

from support.harness import RECORDER
from support.recorder_harness import TestCase

LIBC = ctypes.CDLL(None)
FORMS = ["execve", "execv", "execvp", "execvpe", "execl", "execlp", "execle", "fexecve", "vfork",
         "posix_spawn", "posix_spawnp", "system", "popen"]
FORMS += [form for form in ("execveat", "pidfd_spawn", "pidfd_spawnp") if hasattr(LIBC, form)]
# What process_tree.c keeps in each of its functions.
PARENT, CHILD, GRANDCHILD, MANY_STACKS = 1000, 200, 30, 40960

needs_root = unittest.skipUnless(os.geteuid() == 0, "needs root")


class Processes(TestCase):
    def setUp(self):
        super().setUp()
        self.tree = self.build("process_tree.c")

    def kept(self, recording):
        """Returns the live bytes of the keep_ functions in each process that has some."""
        report = recording.json("--filter", "keep_*")
        self.assert_complete(report)
        return [process["totals"]["live"] for process in report["processes"]
                if process["totals"]["allocations"]]

    def test_each_generation_counts_only_what_it_allocates(self):
        for way in ["fork", "clone"] + (["_Fork"] if hasattr(LIBC, "_Fork") else []):
            with self.subTest(way):
                recording = self.record(self.tree, "generations", way)
                self.assertEqual(self.kept(recording), [2 * PARENT, CHILD, GRANDCHILD])
                self.assertEqual([(process["parent"], process["origin"])
                                  for process in recording.json()["processes"]],
                                 [(None, "started"), (1, "forked"), (2, "forked")])

    def test_child_that_only_frees_costs_no_image(self):
        recording = self.record(self.tree, "idle_child")
        self.assertEqual(self.kept(recording), [PARENT])
        self.assertEqual(len(recording.json()["processes"]), 1)

    def test_child_that_only_forks_stays_in_the_tree(self):
        processes = self.record(self.tree, "idle_parent").json()["processes"]
        self.assertEqual([process["parent"] for process in processes], [None, 1, 2])

    def test_fork_from_any_thread_while_others_allocate(self):
        recording = self.record(self.tree, "fork_among_threads")
        self.assertEqual(self.kept(recording), [CHILD] * 50)
        self.assertEqual(recording.under("allocate_along"), 0)

    def test_every_way_to_start_a_program_in_every_environment(self):
        for environment, passed in ("inherited", 0), ("empty", 0), ("cleared", 0), ("huge", 3000):
            with self.subTest(environment):
                recording = self.record(self.tree, "start", environment, self.tree, *FORMS)
                self.assertEqual(recording.result.stdout, f"{passed}\n" * len(FORMS))
                self.assertEqual(self.kept(recording), [2 * PARENT] + [CHILD] * len(FORMS))

    def test_exec_starts_a_new_image_and_a_failed_one_changes_nothing(self):
        recording = self.record(self.tree, "replace_self")
        self.assertEqual(self.kept(recording), [2 * PARENT, CHILD])
        before, after = recording.json()["processes"]
        self.assertEqual((before["ending"], after["origin"]), ("replaced", "exec"))
        self.assertEqual(before["pid"], after["pid"])

    def test_vfork_with_a_huge_environment_does_not_grow_the_parent(self):
        self.assertEqual(self.kept(self.record(self.tree, "vfork_repeatedly")), [CHILD] * 21)

    def test_script_may_prepend_to_the_preload_list(self):
        script = 'export LD_PRELOAD=libm.so.6:$LD_PRELOAD; "$0" leaf; printenv LD_PRELOAD'
        recording = self.record("sh", "-c", script, self.tree)
        self.assertEqual(self.kept(recording), [CHILD])
        self.assertRegex(recording.result.stdout, r"^0\n[^:]*libheapledger.so:libm.so.6\n$")

    def check_daemon(self, *jail):
        recording = self.record(self.tree, "daemonize", *jail, flags=["--wait"])
        self.assertEqual(self.kept(recording), [PARENT, MANY_STACKS, CHILD])
        self.assertEqual((self.scratch / "own-file").read_bytes(), b"")

    def test_daemon_may_close_and_reuse_every_descriptor(self):
        self.check_daemon()

    @needs_root
    def test_daemon_may_change_its_root(self):
        (self.scratch / "jail").mkdir()
        self.check_daemon("jail")
        self.assertEqual(os.listdir(self.scratch / "jail"), [])

    @needs_root
    def test_worker_may_drop_its_privileges(self):
        self.assertEqual(self.kept(self.record(self.tree, "drop_privileges")), [MANY_STACKS])

    @needs_root
    def test_a_program_without_a_build_id_keeps_its_names_once_out_of_reach(self):
        tree = self.build("process_tree.c", "-Wl,--build-id=none")
        self.assertEqual(self.kept(self.record(tree, "drop_privileges")), [MANY_STACKS])

    @needs_root
    def test_program_started_after_dropping_privileges_runs_quietly_and_is_reported(self):
        library = shutil.copy(RECORDER, self.scratch)
        for mode in 0o700, 0o755:
            self.scratch.chmod(mode)
            for form in "execv", "posix_spawn", "system", "popen":
                with self.subTest(form=form, library_is_readable=mode == 0o755):
                    recording = self.preloaded(self.tree, "drop_privileges", form, library=library,
                                               output=f"{form}{mode}.heap")
                    self.assertEqual(recording.result.stderr, "")
                    self.assert_partial(recording.json(), "(true|sh) was started but not recorded")

    def test_a_stripped_static_child_is_named(self):
        static = self.build("does_nothing.c", "-static", "-s")
        for environment, form in [("inherited", "execv"), ("inherited", "posix_spawn"),
                                  ("inherited", "system"), ("cleared", "system")]:
            with self.subTest(environment=environment, form=form):
                report = self.record(self.tree, "start", environment, static, form).json()
                self.assert_partial(report, "does_nothing ran, but its allocations were not")

    def test_busy_spawning_blames_only_the_stripped_child(self):
        static = self.build("does_nothing.c", "-static", "-s")
        recording = self.record(self.tree, "spawn_from_threads", static)
        self.assertEqual([note["text"].split()[0] for note in recording.json()["notes"]],
                         ["does_nothing"])
        self.assertEqual(recording.under("keep_in_child"), 360 * CHILD)

    def test_no_children_records_the_first_process_only(self):
        for scenario, kept in [(("generations", "fork"), [2 * PARENT]),
                               (("start", "inherited", self.tree, *FORMS), [2 * PARENT]),
                               (("replace_self",), [2 * PARENT, CHILD])]:
            with self.subTest(scenario[0]):
                recording = self.record(self.tree, *scenario, flags=["--no-children"])
                self.assertEqual(self.kept(recording), kept)
                self.assertEqual(len(recording.json()["processes"]), len(kept))

    def test_relative_variable_alone_survives_a_change_of_directory(self):
        recording = self.preloaded("sh", "-c", 'mkdir below; cd below; "$0" leaf', self.tree)
        self.assertEqual(self.kept(recording), [CHILD])
        self.assertEqual(os.listdir(self.scratch / "below"), [])

    def test_processes_that_start_at_once_share_one_ledger(self):
        start = 'LD_PRELOAD="$1" HEAPLEDGER_OUTPUT=alone.heap "$0" leaf & '
        self.execute("sh", "-c", start * 16 + "wait", self.tree, RECORDER)
        recording = self.preloaded(self.tree, "leaf")
        self.assertEqual(self.kept(recording), [CHILD] * 17)
        self.assertEqual(os.listdir(recording.path), ["ledger"])

    def test_library_without_the_variable_does_nothing(self):
        result = self.preloaded(self.tree, "start", "empty", self.tree, *FORMS, output="").result
        self.assertEqual((result.stdout, result.stderr), ("0\n" * len(FORMS), ""))
        self.assertEqual(os.listdir(self.scratch), [])

    def test_a_child_built_with_asan_runs_and_is_recorded(self):
        program = self.compile("run/sawtooth.c", "-fsanitize=address")
        recording = self.record("sh", "-c", f"{program} 5; exit $?",
                                env={"ASAN_OPTIONS": "detect_leaks=0"})
        self.assertEqual(recording.under("main", "allocations", "--process", "sawtooth"), 15)

    def test_valgrind_runs_undisturbed_under_the_recorder(self):
        result = self.record("valgrind", "-q", "--tool=none", self.tree, "leaf",
                             flags=["-q"]).result
        self.assertEqual((result.stdout, result.stderr), ("0\n", ""))

    def test_library_exports_only_hooks(self):
        def exports(library):
            listing = self.execute("nm", "-D", "--defined-only", library).stdout
            return set(re.findall(r"^\w+ [^A] ([^@\n]+)", listing, re.MULTILINE))

        hooked = {"execveat"}  # Older releases of glibc lack it.
        hooked |= {"__asan_default_options", "__lsan_ignore_object", "__lsan_disable",
                   "__lsan_enable", "__lsan_register_root_region", "__lsan_unregister_root_region"}
        for name in "libc.so.6", "libdl.so.2", "libpthread.so.0", "libstdc++.so.6":
            hooked |= exports(self.execute("g++", f"-print-file-name={name}").stdout.strip())
        ours = exports(RECORDER)
        self.assertIn("malloc", ours)
        self.assertEqual({name for name in ours - hooked if not name.startswith("hl_")}, set())

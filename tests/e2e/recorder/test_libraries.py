"""Libraries come and go as they do untraced, and their frames keep their own names."""
import collections
import struct
from pathlib import Path

from support import recorder_harness


class PluginTest(recorder_harness.TestCase):
    def plugin(self, name, room, *flags):
        return self.build_library("plugin.c", f"-DNAME=in_{name}", f"-DROOM={room}", *flags,
                                  output=f"{name}.so")

    def setUp(self):
        super().setUp()
        nested = self.plugin("nested", 200)
        first = self.plugin("first", 200, f"-Wl,--enable-new-dtags,-rpath,{nested.parent}")
        self.program = self.build("libraries.c", f"-Wl,--enable-new-dtags,-rpath,{first.parent}")
        self.settings = {"PLUGINS": str(self.folder_of(first, self.plugin("second", 280),
                                                       self.plugin("quiet", 200, "-DQUIET")))}

    def play(self, scenario):
        return self.trace_and_check(self.program, scenario, env=self.settings)


class Libraries(PluginTest):
    def test_another_library_at_the_same_address_is_told_apart(self):
        self.assert_sums(self.play("same_address"), {
            "take_turns;call;enter;in_first;keep": 30,
            "take_turns;call;enter;in_second;keep": 30000})

    def test_a_deeply_bound_library_is_recorded_from_its_constructor_on(self):
        recording = self.play("deep_binding")
        self.assert_sums(recording, {"deep_binding;call;enter;in_first;keep": 5,
                                     "deep_binding;call;enter;in_second;keep": 5000,
                                     "deep_binding;*;on_load;keep": 26})
        self.assertLess(recording.whole["totals"]["live"], 1 << 20)

    def test_dlopen_searches_its_callers_run_path(self):
        self.assert_sums(self.play("run_paths"), {"run_paths;call;enter;in_nested;keep": 40})

    def test_a_relative_path_outlasts_a_change_of_directory(self):
        self.assert_sums(self.play("relative_path"), {"call;enter;in_quiet;keep": 45})

    def test_dlerror_says_only_what_the_program_caused(self):
        self.assert_sums(self.play("errors"), {"allocate_after_error;keep": 4})

    def test_reloading_does_not_grow_the_ledger(self):
        claimed = []
        for count in 10, 1000:
            recording = self.preloaded(self.program, "reloading", output=f"{count}.heap",
                                       env={**self.settings, "RELOADS": str(count)})
            self.assert_sums(recording, {"reloading;call;enter;in_first;keep": 5 * count})
            with open(Path(recording.path) / "ledger", "rb") as ledger:
                claimed += struct.unpack("=40xQ", ledger.read(48))  # ledger_header.claimed
        self.assertGreater(claimed[0], 0)
        self.assertEqual(claimed[1], claimed[0])


class Converters(PluginTest):
    def test_modules_that_libc_unloads_itself_are_told_apart(self):
        counts = collections.Counter()
        for _, entry in self.play("converters").stacks:
            for module in {frame["module"] for frame in entry["stack"]}:
                if "/gconv/" in (module or ""):
                    counts[Path(module).name] += entry["allocations"]
        # Only these two allocate, once each time that they are set up.
        self.assertEqual(counts, {"UTF-16.so": 3, "UTF-32.so": 3})

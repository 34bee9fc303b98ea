"""libmtraceall.so, alone in LD_PRELOAD."""
import re
import shutil
import stat

from support import mtrace_logs
from support.harness import BUILD
from support.mtrace_logs import GLIBC_TRACER, shape

LIBRARY = BUILD / "lib/libmtraceall.so"


class MtraceAll(mtrace_logs.TestCase):
    def trace(self, *command, prefix="out", library=LIBRARY):
        variables = {"MALLOC_TRACE_ALL": prefix} if prefix else {}
        return self.execute(*command, env={"LD_PRELOAD": str(library), **variables})

    def logs(self):
        return sorted(self.scratch.glob("out.*"))

    def test_it_gives_the_calls_and_sizes_of_glibcs_tracer(self):
        starter = self.compile("recorder/start_tracing.c", "-shared", "-fPIC")
        objects = self.compile("recorder/traced_objects.cpp")
        for command in [self.program, "every_call"], [objects]:
            self.execute(*command, env={"LD_PRELOAD": f"{GLIBC_TRACER}:{starter}",
                                        "MALLOC_TRACE": "theirs"})
            self.trace(*command)
            [log] = self.logs()
            self.assertGreater(len(self.calls_in(log)), 10)
            self.assertEqual(shape(self.calls_in(log)), shape(self.calls_in("theirs", ended=False)))
            log.unlink()

    def test_a_copy_of_it_leaves_one_private_log_whose_name_the_program_knows(self):
        copy = shutil.copy(LIBRARY, self.scratch)
        result = self.trace("bash", "-c", "echo $$ $MALLOC_TRACE", library=copy)
        pid, name = result.stdout.split()
        self.assertRegex(name, rf"^out\.\d{{10}}\.{pid}\.[A-Za-z0-9]{{6}}$")
        self.assertEqual({path.name for path in self.scratch.iterdir()}, {name, LIBRARY.name})
        self.assertEqual(stat.S_IMODE((self.scratch / name).stat().st_mode), 0o600)
        self.assertEqual(result.stderr, "")
        self.assertTrue(self.calls_in(name))

    def test_each_image_of_a_process_has_a_whole_log(self):
        self.trace(self.program, "ending", "exec")
        self.assertCountEqual(map(self.sizes_in, self.logs()), [{11: 5000, 22: 5000}, {}])
        self.assertEqual(len({log.name.split(".")[2] for log in self.logs()}), 1)

    def test_a_forked_child_has_a_log_of_its_own(self):
        self.trace(self.program, "forks")
        self.assertCountEqual(map(self.sizes_in, self.logs()),
                              [{11: 1, 22: 1}, {33: 100}, {33: 100}])

    def test_the_programs_own_muntrace_does_not_end_the_log(self):
        self.trace(self.program, "every_call_in_window")
        self.assertEqual(self.sizes_in(*self.logs())[7777], 1)

    def test_it_works_before_or_after_another_allocator(self):
        for other in GLIBC_TRACER, "libjemalloc.so.2":
            for library in f"{LIBRARY}:{other}", f"{other}:{LIBRARY}":
                self.trace(self.program, "ending", "_exit", library=library)
                [log] = self.logs()
                self.assertEqual(self.sizes_in(log), {11: 5000, 22: 5000}, library)
                self.assertEqual({call.module for call in self.calls_in(log)}, {str(self.program)})
                log.unlink()

    def test_without_a_usable_prefix_it_does_nothing(self):
        for prefix in None, "no/such/folder":
            result = self.trace(self.program, "every_call", prefix=prefix)
            self.assertEqual((result.stdout, result.stderr), ("done\n", ""))
            self.assertEqual(list(self.scratch.iterdir()), [])

    def test_glibcs_script_lists_the_leaks(self):
        self.trace(self.program, "every_call")
        table = self.execute("mtrace", self.program, *self.logs(), status=1).stdout
        sizes = re.findall(r"^0x[0-9a-f]+ +(0x[0-9a-f]+) +at .*traced_calls\.c:\d+", table, re.M)
        self.assertCountEqual(sizes, [hex(100), hex(55)])

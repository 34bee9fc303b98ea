"""Leak scans and breakdowns of resident memory, which must know pymalloc's arenas."""
from support import python_harness
from support.python_harness import PYTHON


class Scans(python_harness.TestCase):
    def test_only_what_c_has_leaked_is_a_leak(self):
        job = self.script("""
            import ctypes, json, threading
            class Record:
                pass
            record = Record()
            record.itself = record
            for i in range(20):
                setattr(record, "field%d" % i, json.dumps([i]))
            exec("def made(argument): return argument")
            threading.Thread(target=json.loads, args=["[]"]).start()
            def leak(size):
                value = b"x" * size  # kept
                ctypes.pythonapi.Py_IncRef(ctypes.c_void_p(id(value)))
            for size in 67, 167, 9967:
                leak(size)""")
        recording = self.record(PYTHON, job, flags=["-q", "--leaks"])
        self.assertEqual(self.kept(self.own_stacks(recording, "leaked"), "leaked"), [10300])
        self.assertEqual(recording.json()["totals"]["leaked"], 10300)

    def test_a_fragmented_heap_is_the_allocators(self):
        job = self.script("""
            import ctypes
            kept = [(bytes(400), object()) for _ in range(100000)]
            kept = [pair[1] for pair in kept[::200]]
            ctypes.CDLL(None).exit(0)""")
        report = self.record(PYTHON, "-S", job, flags=["-q"]).json("--rss")
        self.assert_complete(report)
        parts = report["resident"]["end"]["parts"]
        self.assertGreater(parts["allocator"], 35 << 20, parts)
        self.assertLess(parts["other"] + parts["mappings"], 1 << 20, parts)
        self.assertIn("arena of Python's", report["resident"]["remedy"])

"""What GLib allocates is charged to the code that called it."""
from support import harness


class GlibTest(harness.TestCase):
    def test_containers_fold_as_wrappers(self):
        flags = self.execute("pkg-config", "--cflags", "--libs", "glib-2.0").stdout.split()
        recording = self.record(self.compile("glib_containers.c", *flags))
        text = recording.report("--metric", "live", "--top", "4", "--depth", "1")
        for function, container in [("table", "g_hash_table_"), ("string", "g_string_"),
                                    ("list", "g_list_"), ("array", "g_ptr_array_")]:
            self.assertRegex(text, rf"fill_{function}\b.*via {container}")

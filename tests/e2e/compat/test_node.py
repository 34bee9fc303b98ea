"""The npm package mtrace, and mtrace.js."""
import json
import re
import shutil

from support.harness import BUILD, TestCase
from support.node import needs_node

COMMAND = BUILD / "bin/mtrace.js"
PACKAGE = BUILD / "lib/node_modules/mtrace"
MODULES = {"NODE_PATH": f"{PACKAGE.parent}:{BUILD}/lib"}

# V8 takes an ArrayBuffer's memory from calloc, so the script knows what the log must hold.
SCRIPT = """
const m = require('mtrace');
const first = m.mtrace(), again = m.mtrace('never.log');
globalThis.kept = new ArrayBuffer(0x12345);
(() => new ArrayBuffer(0x54321))();
const results = [m.gc(), m.gc(), m.muntrace(), m.muntrace()].map(String);
const second = m.mtrace();
globalThis.last = new ArrayBuffer(0x11111);
console.log(JSON.stringify({ pid: process.pid, first, again, second, results }));
process.exit(3);
"""

LOG = f"""= Start
@ ./app:(make+18)[0x11a1] + 0x1000 0x64
@ ./app:(make+18)[0x11a1] + 0x2000 0x64
@ ./app:(main-0x92)[0x1235] + 0x3000 0
@ ./app:[0x1240] - 0x3000
@ ./app:[0x1240] - 0x9000
@ ./app:[0x1250] ! (nil) 0x10
@ ./app:(make+18)[0x11a1] < 0x2000
@ ./app:(make+18)[0x11a1] > 0x4000 0x384
@ /{"d" * 30}/lib.so:({"s" * 49}+1)[0x11a1] + 0x5000 0x1
"""

TABLE = f"""parsed 10 lines
Addr    Size     Count  Traffic  Module{" " * 28}Symbol{" " * 44}Offs
------  -------  -----  -------  {"-" * 32}  {"-" * 48}  -----
0x1235  0 bytes      0        2  {"./app":32}  {"main":48}  -0x92
0x11a1   1 byte      1        1  ...{"d" * 22}/lib.so  {"s" * 45}...  +0x1
0x11a1  0.98 KB      2        4  {"./app":32}  {"make":48}  +0x18
------  -------  -----  -------  {"-" * 32}  {"-" * 48}  -----
TOTALS  0.98 KB      3        7
"""


@needs_node
class Node(TestCase):
    def check_script(self, **options):
        seen = json.loads(self.execute("node", "-e", SCRIPT, status=3, **options).stdout)
        names = [f"mtrace.{seen['pid']}.{number}" for number in (0, 0, 1)]
        self.assertEqual([seen["first"], seen["again"], seen["second"]], names)
        self.assertEqual(seen["results"], ["undefined"] * 4)
        first, second = ((self.scratch / name).read_text() for name in names[1:])
        for size, freed in ("0x12345", False), ("0x54321", True):
            block, later = re.search(rf" \+ (0x\w+) {size}\n(.*)", first, re.S).groups()
            self.assertEqual(f" - {block}\n" in later, freed)
        self.assertIn(" 0x11111\n", second)
        self.assertTrue(first.endswith("= End\n") and second.endswith("= End\n"))
        self.assertFalse((self.scratch / "never.log").exists())
        return names[0]

    def test_the_packed_package_installs_offline_and_works_in_a_plain_node(self):
        prefix = self.scratch / "prefix"
        shutil.copytree(PACKAGE, prefix / "lib/node_modules/mtrace")
        (prefix / "bin").symlink_to(BUILD / "bin")
        for name in "mtrace.node", "libheapledger.so":
            shutil.copy(BUILD / "lib" / name, prefix / "lib")
        npm = ["npm", "--offline", "--no-audit", "--no-update-notifier", "--cache=cache"]
        self.execute(*npm, "pack", prefix / "lib/node_modules/mtrace")
        shutil.rmtree(prefix)
        (self.scratch / "package.json").write_text("{}")
        self.execute(*npm, "install", *self.scratch.glob("mtrace-*.tgz"))
        table = self.execute("node_modules/.bin/mtrace.js", self.check_script()).stdout
        self.assertRegex(table, r"\Aparsed \d+ lines\nAddr ")
        self.execute("node", "--input-type=module", "-e", "import { gc } from 'mtrace'; gc()")

    def test_the_older_name_loads_and_bad_files_throw(self):
        for argument, message in ("'no/such'", "no/such: cannot write"), ("5", "TypeError"):
            result = self.execute("node", "-e", f"require('mtrace.node').mtrace({argument})",
                                  env=MODULES, status=1)
            self.assertIn(message, result.stderr)

    def test_the_table_has_the_old_form(self):
        (self.scratch / "-log").write_text(LOG)
        self.assertEqual(self.execute(COMMAND, "-log").stdout, TABLE)
        gone = self.execute("node", COMMAND, "-log", 99999999)
        self.assertEqual(gone.stdout, TABLE)
        self.assertIn("cannot read process 99999999", gone.stderr)
        for arguments in [], ["missing"]:
            self.assertIn("usage:", self.execute(COMMAND, *arguments, status=1).stderr)

    def test_a_table_that_cannot_be_written_is_an_error(self):
        (self.scratch / "log").write_text(LOG)
        result = self.execute("sh", "-c", '"$0" log >/dev/full', COMMAND, status=1)
        self.assertIn("standard output: ENOSPC", result.stderr)

    def test_a_running_process_supplies_demangled_names(self):
        table = self.execute("node", "-e", """
            const m = require('mtrace'), log = m.mtrace();
            new ArrayBuffer(1000000);
            m.muntrace();
            child_process.execFileSync(process.argv[1], [log, process.pid], { stdio: 'inherit' });
            """, COMMAND, env=MODULES).stdout
        self.assertRegex(table, r"Module +Symbol\n")
        self.assertRegex(table, r" 0\.95 MB +1 +1 .* (node|v8)::")

"""Guard pages inside a mapping, transparent huge pages and overlayfs."""
import json
import os
import re
import unittest
from pathlib import Path

from support.harness import HEAPLEDGER, TestCase

MIB = 1 << 20


class MergedStacks(TestCase):
    def test_a_neighbours_dead_stack_is_no_root(self):
        recording = self.record(self.compile("leaks/merged_stacks.c"), flags=["--leaks"])
        report = json.loads(self.heapledger("leaks", recording.path, "--format", "json").stdout)
        self.assertEqual((report["totals"]["leaked"], report["leaks"]["complete"]), (777, True))

    def test_they_are_resident_as_stacks(self):
        for flags in [], ["--sample", "4096"]:
            with self.subTest(flags):
                report = self.record(self.compile("leaks/merged_stacks.c"), flags=flags).json()
                self.assertAlmostEqual(report["resident"]["end"]["parts"]["stacks"], 4 * MIB,
                                       delta=MIB / 2)


@unittest.skipUnless(Path("/sys/kernel/mm/transparent_hugepage").exists(), "Linux has none")
class HugePages(TestCase):
    def test_the_recorders_memory_refuses_them(self):
        def sizes(text):
            areas = re.findall(r"rw-p 0+ 00:00 0 *\nSize: +(\d+).*?VmFlags:(.*?)\n", text, re.S)
            return [sum(int(size) << 10 for size, flags in areas if ("nh" in flags) == refuses)
                    for refuses in (False, True)]

        command = "cat", "/proc/self/smaps"
        plain, recorded = sizes(self.execute(*command).stdout), sizes(
            self.record(*command).result.stdout)
        self.assertLess(recorded[0] - plain[0], 2 * MIB)
        self.assertGreater(recorded[1] - plain[1], MIB)


class Overlays(TestCase):
    def ledger_on(self, mount):
        """Where the ledger lies if the output is on an overlay whose upper layer `mount` makes."""
        prepare = (f"mkdir -p disk lower top && {mount} disk && mkdir disk/upper disk/work && mount"
                   " -t overlay -o lowerdir=lower,upperdir=disk/upper,workdir=disk/work none top")
        result = self.execute("unshare", "-m", "sh", "-c", f'{prepare} || exit 1; "$0" -q -o'
                              " top/test.heap realpath top/test.heap.d/ledger || exit 2",
                              HEAPLEDGER, status=None)
        if result.returncode == 1:
            self.skipTest(f"cannot mount: {result.stderr.strip()}")
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_the_ledger_avoids_one_on_btrfs(self):
        (self.scratch / "image").touch()
        os.truncate(self.scratch / "image", 128 * MIB)
        self.execute("mkfs.btrfs", "-q", "image", env={"PATH": f"{os.environ['PATH']}:/sbin"})
        self.assertRegex(self.ledger_on("mount -o loop image"), "^/dev/shm/")

    def test_the_ledger_stays_on_any_other(self):
        self.assertIn("/top/test.heap.d/", self.ledger_on("mount -t tmpfs none"))

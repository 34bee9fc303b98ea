"""The size and speed of the HTML report."""
import subprocess
from pathlib import Path
from typing import List

from measure import Bench, Command, Tool, print_table, size_text
from programs import ALL

TIMING = Path(__file__).resolve().parents[1] / "web/tests/timing.js"


def page_row(bench: Bench, name: str, command: Command, *options: str) -> List[str]:
    path = bench.recording.with_suffix(".html")
    bench.run(bench.under(Tool.HEAPLEDGER, command))
    written = bench.run([str(bench.heapledger), "report", str(bench.recording), "-o", str(path),
                         *options])
    rounds = [subprocess.check_output(["node", str(TIMING), str(path)], text=True).split()
              for _ in range(bench.rounds)]
    return [name, f"{written.seconds:.2f} s", size_text(path.stat().st_size),
            *(f"{min(map(float, times)):.0f} ms" for times in zip(*rounds))]


def page(bench: Bench) -> None:
    [clang] = (workload for workload in ALL if workload.name == "clang")
    count = bench.scaled(1000000)
    print_table("The HTML report, in headless Chromium",
                ["recording", "written in", "size", "appears in", "slowest of 20 zooms"],
                [page_row(bench, "clang", clang.command(bench)),
                 # Folding recursion would leave only a few of them.
                 page_row(bench, f"{count:,} stacks", [bench.program("paths"), str(count)],
                          "--full")])

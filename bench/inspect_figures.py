"""The time and memory of `inspect`, and how long it holds the process."""
import json
import subprocess
from typing import List, Tuple

from leak_figures import SHAPES
from measure import Bench, Run, print_table, size_text


def inspections(bench: Bench, count: int, shape: int) -> List[Tuple[Run, float]]:
    """Each with the seconds for which it held the process."""
    command = [bench.program("linked"), str(count), str(shape), "stay"]
    tool, saved, results = str(bench.heapledger), str(bench.scratch / "inspected.heap"), []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.readline()
        for _ in range(bench.rounds):
            run = bench.run([tool, "inspect", str(process.pid), "-o", saved])
            report = json.loads(bench.run([tool, "report", saved, "--format", "json"]).output)
            assert report["complete"] and report["totals"]["live_blocks"] >= count
            results.append((run, report["processes"][0]["inspection"]["held_ns"] / 1e9))
    return results


def inspect(bench: Bench) -> None:
    rows, fixed_bytes = [], inspections(bench, 1, 0)[0][0].resident_bytes
    for shape, name in enumerate(SHAPES):
        for count in (bench.scaled(1000000), bench.scaled(10000000)):
            results = inspections(bench, count, shape)
            most_bytes = max(run.resident_bytes for run, _ in results)
            rows.append([name, f"{count:,}", f"{min(run.seconds for run, _ in results):.2f} s",
                         f"{min(held for _, held in results):.2f} s",
                         f"{(most_bytes - fixed_bytes) / count:.0f}"])
    print_table(f"inspect, beyond a fixed {size_text(fixed_bytes)}",
                ["shape", "blocks of 96 bytes", "time", "held", "bytes a block"], rows)

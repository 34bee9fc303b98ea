"""Each function measures one thing and prints its table."""
import os
import subprocess
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import geometric_mean, median
from typing import Dict, Iterator, List, Sequence

from measure import Bench, Command, Tool, print_table, size_text
from programs import Workload

PROFILERS = (Tool.HEAPLEDGER, Tool.HEAPTRACK)


def slowdown(times: Dict[Tool, float], tool: Tool) -> float:
    return times[tool] / times[Tool.NONE]


def speed(bench: Bench, workloads: Sequence[Workload]) -> None:
    rows, real = [], []
    for workload in workloads:
        times = bench.best_seconds(workload.command(bench), list(Tool))
        ours, theirs = (times[tool] - times[Tool.NONE] for tool in PROFILERS)
        rows.append([workload.name, f"{times[Tool.NONE]:.3f} s",
                     *(f"{times[tool]:.3f} s ({slowdown(times, tool):.2f}x)" for tool in PROFILERS),
                     f"{ours / theirs:.0%}"])
        if workload.real:
            real.append(times)
    if len(real) > 1:
        means = (geometric_mean(slowdown(times, tool) for times in real) for tool in PROFILERS)
        rows.append([f"geometric mean of {len(real)} real programs", "",
                     *(f"{mean:.2f}x" for mean in means), ""])
    print_table("Time of the whole command",
                ["workload", *(tool.value for tool in Tool), "share of heaptrack's added time"],
                rows)


def size(bench: Bench, workloads: Sequence[Workload]) -> None:
    rows = []
    for workload in workloads:
        row = [workload.name]
        for tool in PROFILERS:
            sizes = []
            for factor in (1, 10):
                command = workload.command(replace(bench, scale=bench.scale * factor))
                bench.run(bench.under(tool, command))
                sizes.append(bench.recorded_bytes())
            row += [size_text(sizes[0]), f"{size_text(sizes[1])} ({sizes[1] / sizes[0]:.2f}x)"]
        rows.append(row)
    print_table("Size of the recording",
                ["workload", *(f"{tool.value}{work}" for tool in PROFILERS
                               for work in ("", ", 10x the work"))], rows)


def startup(bench: Bench) -> None:
    times = bench.best_seconds(["/bin/true"], list(Tool))
    print_table("Start-up", ["command", *(tool.value for tool in Tool)],
                [["`true`", *(f"{times[tool] * 1000:.1f} ms" for tool in Tool)]])


def processes(bench: Bench) -> None:
    """heaptrack does not follow children."""
    count = bench.scaled(2000)
    times = bench.best_seconds([bench.program("spawn"), str(count)], [Tool.NONE, Tool.HEAPLEDGER])
    added_ms = (times[Tool.HEAPLEDGER] - times[Tool.NONE]) * 1000 / count
    print_table("Short processes",
                ["processes", "untraced", "heapledger", "added to each", "recording"],
                [[f"{count:,}", f"{times[Tool.NONE]:.3f} s", f"{times[Tool.HEAPLEDGER]:.3f} s",
                  f"{added_ms:.2f} ms", size_text(bench.recorded_bytes())]])


def scaling(bench: Bench) -> None:
    """The workload times its threads itself, so starting and sealing are left out."""
    pairs, rows = bench.scaled(12000000), []

    def pair_ns(tool: Tool, threads: int, kept: int) -> float:
        command = [bench.program("parallel"), str(threads), str(pairs), str(kept)]
        return int(bench.run(bench.under(tool, command)).output) / pairs

    for kept, tool in product((1, 1000), (Tool.NONE, Tool.HEAPLEDGER)):
        runs = [(pair_ns(tool, 1, kept), pair_ns(tool, 2, kept))
                for _ in range(bench.rounds)]
        alone, together = min(one for one, _ in runs), min(two for _, two in runs)
        rows.append([tool.value, f"{kept:,}", f"{alone:.1f} ns", f"{together:.1f} ns",
                     f"{1 - alone / together:.0%}",
                     f"{median(1 - one / two for one, two in runs):.0%}"])
    print_table("A malloc and a free, in threads that share no blocks",
                ["", "live blocks of a thread", "one thread", "two threads", "lost by each",
                 "in the median round"], rows)


def report(bench: Bench) -> None:
    count = bench.scaled(1000000)
    bench.run(bench.under(Tool.HEAPLEDGER, [bench.program("paths"), str(count)]))
    rows = []
    for words in ("report", "report --by function", "report --format json"):
        command = [str(bench.heapledger), *words.split(), str(bench.recording)]
        runs = [bench.run(command) for _ in range(bench.rounds)]
        rows.append([f"`{words}`", f"{min(run.seconds for run in runs):.2f} s",
                     size_text(max(run.resident_bytes for run in runs))])
    print_table(f"A report on {count:,} stacks, from {size_text(bench.recorded_bytes())}",
                ["command", "time", "resident"], rows)


def resident_at_pauses(command: Command) -> Iterator[int]:
    """Yields the resident bytes of a workload while it is in pause_for_measurement()."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True, bufsize=1) as process:
        assert process.stdin and process.stdout and process.stderr
        for line in process.stdout:
            if line.startswith("paused "):
                pages = Path(f"/proc/{line.split()[1]}/statm").read_text().split()[1]
                yield int(pages) * os.sysconf("SC_PAGE_SIZE")
                process.stdin.write("\n")
        if process.wait():
            sys.exit(f"{' '.join(command)} failed:\n{process.stderr.read()}")


def memory(bench: Bench) -> None:
    """heaptrack keeps its table of blocks in another process, so it has no figure to compare."""
    count, block_bytes = bench.scaled(10000000), 32
    command = [bench.program("hold"), str(count), str(block_bytes)]
    [plain], [traced] = (resident_at_pauses(bench.under(tool, command))
                         for tool in (Tool.NONE, Tool.HEAPLEDGER))
    added = traced - plain
    print_table(f"Resident memory with blocks of {block_bytes} bytes",
                ["live blocks", "untraced", "heapledger", "added", "of untraced",
                 "of the bytes asked for"],
                [[f"{count:,}", size_text(plain), size_text(traced), size_text(added),
                  f"{added / plain:.0%}", f"{added / (count * block_bytes):.0%}"]])


def soak(bench: Bench) -> None:
    count, pauses = bench.scaled(1000000000), 10
    command = bench.under(Tool.HEAPLEDGER, [bench.program("turnover"), str(count), str(pauses)])
    ledger = Path(f"{bench.recording}.d/ledger")
    rows: List[List[str]] = []
    for done, resident in enumerate(resident_at_pauses(command), start=1):
        # The ledger is sparse, so its blocks count and its length does not.
        rows.append([f"{count // pauses * done:,}", size_text(resident),
                     size_text(ledger.stat().st_blocks * 512)])
    print_table(f"A soak, sealed into {size_text(bench.recorded_bytes())}",
                ["allocations", "resident, with the recorder", "ledger"], rows)

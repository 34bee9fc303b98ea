"""Time, memory and file size beside the other heap profilers, each recording every allocation."""
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from statistics import geometric_mean
from typing import Dict, List, Sequence

from measure import Bench, Command, Tool, print_table, size_text
from programs import Workload
from turns import Player, mean_seconds

UNTRACED = Tool.NONE.value
SLOW_TOOLS = "Massif", "gperftools", "jemalloc"


@dataclass
class Cost:
    seconds: float
    resident_bytes: int
    file_bytes: int


@lru_cache(maxsize=None)
def heaptracks() -> Dict[str, str]:
    """Each one on the PATH, by its version."""
    found: Dict[str, str] = {}
    for folder in os.get_exec_path():
        if heaptrack := shutil.which("heaptrack", path=folder):
            version = subprocess.check_output([heaptrack, "--version"], text=True).strip()
            found.setdefault(version, heaptrack)
    return found


def prefixes(bench: Bench) -> Dict[str, Command]:
    """What goes before a command."""
    out = bench.recording.parent
    return {
        UNTRACED: [],
        "heapledger": bench.prefix(Tool.HEAPLEDGER),
        **{version: [heaptrack, *bench.prefix(Tool.HEAPTRACK)[1:]]
           for version, heaptrack in heaptracks().items()},
        "Massif": ["valgrind", "-q", "--tool=massif", f"--massif-out-file={out}/massif"],
        "gperftools": ["env", "LD_PRELOAD=libtcmalloc.so.4", f"HEAPPROFILE={out}/gperftools"],
        "jemalloc": ["env", "LD_PRELOAD=libjemalloc.so.2", "MALLOC_CONF=prof:true,prof_final:true,"
                     f"lg_prof_sample:0,prof_prefix:{out}/jemalloc"],
    }


def tree_resident_bytes(pid: int) -> int:
    """Of a process and its descendants; pages that they share count once."""
    total = 0
    # Any of them may end while it is read.
    with suppress(OSError, IndexError):
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
        total += int(rollup.split("Pss:")[1].split()[0]) * 1024
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(tree_resident_bytes(int(child)) for child in children.read_text().split())
    return total


def most_resident_bytes(command: Command) -> int:
    most = 0
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            most = max(most, tree_resident_bytes(process.pid))
            time.sleep(0.01)
    if process.returncode:
        sys.exit(f"{' '.join(command)} ended with {process.returncode}")
    return most


def costs(bench: Bench, command: Command) -> Dict[str, Cost]:
    """Memory is watched in a first run, which also serves to time the slow tools."""
    found, players = {}, {}
    for name in prefixes(bench):
        own = bench.apart()
        prefix = prefixes(own)[name]
        start = time.perf_counter()
        resident_bytes = most_resident_bytes(own.behind(prefix, command))
        found[name] = Cost(time.perf_counter() - start, resident_bytes, own.recorded_bytes())
        print(f"{command[0]}, {name}: {found[name].seconds:.1f} s", file=sys.stderr, flush=True)
        if prefix and not found[name].file_bytes:
            sys.exit(f"{name} wrote no profile of {command[0]}")
        if name not in SLOW_TOOLS:
            players[name] = Player(own, prefix, command)
    for name, seconds in mean_seconds(players, bench.rounds).items():
        found[name].seconds = seconds
    return found


def peers(bench: Bench, workloads: Sequence[Workload]) -> None:
    tools = prefixes(bench)
    profilers = [name for name in tools if name != UNTRACED]
    table = {workload.name: costs(bench, workload.command(bench))
             for workload in workloads if workload.real}
    slowdowns = {workload: [row[name].seconds / row[UNTRACED].seconds for name in profilers]
                 for workload, row in table.items()}
    rows: List[List[str]] = [
        [f"time, {workload}", f"{row[UNTRACED].seconds:.2f} s",
         *(f"{ratio:.2f}x" for ratio in slowdowns[workload])] for workload, row in table.items()]
    rows.append(["time, geometric mean", "",
                 *(f"{geometric_mean(column):.2f}x" for column in zip(*slowdowns.values()))])
    rows += [[f"memory, {workload}", *(size_text(cost.resident_bytes) for cost in row.values())]
             for workload, row in table.items()]
    rows += [[f"file, {workload}", "", *(size_text(row[name].file_bytes) for name in profilers)]
             for workload, row in table.items()]
    print_table("Beside other profilers", ["", *tools], rows)

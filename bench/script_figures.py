"""Python scripts with their own allocator in place, beside memray if the interpreter has it."""
import os
import subprocess
from dataclasses import dataclass, replace
from statistics import geometric_mean
from typing import Dict, List, Optional
from unittest.mock import patch

from measure import SAMPLE, WORKLOADS, Bench, Command, Tool, print_table, size_text
from turns import Player, mean_seconds

UNTRACED, OURS = Tool.NONE.value, Tool.HEAPLEDGER.value
MEMRAY: Dict[str, Command] = {
    "memray": [], "memray, objects and C frames": ["--trace-python-allocators", "--native"]}


@dataclass(frozen=True)
class Script:
    name: str
    amount: int
    needs: Optional[str] = None

    def command(self, bench: Bench) -> Command:
        return [str(WORKLOADS / f"{self.name}.py"), str(bench.scaled(self.amount))]


SCRIPTS = Script("refactor", 80), Script("routes", 8000), Script("readings", 12, "pandas")


def has_module(bench: Bench, name: str) -> bool:
    return not subprocess.run([bench.python, "-c", f"import {name}"], check=False,
                              stderr=subprocess.DEVNULL).returncode


def prefixes(bench: Bench, with_memray: bool) -> Dict[str, Command]:
    """What goes before a script."""
    python = [bench.python, "-B"]
    memray = [*python, "-m", "memray", "run", "-q", "-o", str(bench.recording)]
    return {UNTRACED: python,
            OURS: bench.prefix(Tool.HEAPLEDGER, follows_python=True) + python,
            f"with `{' '.join(SAMPLE)}`":
                bench.prefix(Tool.HEAPLEDGER, *SAMPLE, follows_python=True) + python,
            **{name: memray + flags for name, flags in MEMRAY.items() if with_memray}}


def file_size(bench: Bench, prefix: Command, script: Script) -> str:
    bench.run(bench.behind(prefix, script.command(bench)))
    return size_text(bench.recorded_bytes())


@patch.dict(os.environ)
def scripts(bench: Bench) -> None:
    del os.environ["PYTHONMALLOC"]
    with_memray = has_module(bench, "memray")
    tools = prefixes(bench, with_memray)
    profilers = [name for name in tools if name != UNTRACED]
    times: List[List[str]] = []
    files: List[List[str]] = []
    slowdowns: List[List[float]] = []
    for script in SCRIPTS:
        if script.needs and not has_module(bench, script.needs):
            continue
        players = {}
        for name in tools:
            own = bench.apart()
            players[name] = Player(own, prefixes(own, with_memray)[name], script.command(own))
        seconds = mean_seconds(players, bench.rounds)
        slowdowns.append([seconds[name] / seconds[UNTRACED] for name in profilers])
        times.append([f"time, {script.name}", f"{seconds[UNTRACED]:.2f} s",
                      *(f"{ratio:.2f}x" for ratio in slowdowns[-1])])
        files.append([f"file, {script.name}", "",
                      *(file_size(bench, tools[name], script) for name in profilers)])
        longer = replace(bench, scale=10 * bench.scale)
        files.append(["&emsp;with 10x the work", "",
                      *(file_size(longer, tools[name], script) if name not in MEMRAY else ""
                        for name in profilers)])
    means = ["time, geometric mean", "",
             *(f"{geometric_mean(column):.2f}x" for column in zip(*slowdowns))]
    print_table("Python scripts", ["", *tools], [*times, means, *files])

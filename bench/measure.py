"""Runs commands under each profiler, and measures them."""
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import Dict, List, Sequence

WORKLOADS = Path(__file__).resolve().parent / "workloads"
SAMPLE = ("--sample", "512K")
Command = List[str]


class Tool(Enum):
    NONE = "untraced"
    HEAPLEDGER = "heapledger"
    HEAPTRACK = "heaptrack"


@dataclass(frozen=True)
class Run:
    seconds: float
    resident_bytes: int  # The most; never less than that of this script, from which it forked.
    output: str


@dataclass(frozen=True)
class Bench:
    heapledger: Path
    scratch: Path
    rounds: int
    scale: float
    python: str = sys.executable  # For the scripts.

    @property
    def recording(self) -> Path:
        return self.scratch / "out/bench.heap"

    def apart(self) -> "Bench":
        """The same with files of its own, for a command that runs beside others."""
        return replace(self, scratch=Path(tempfile.mkdtemp(dir=self.scratch)))

    def scaled(self, amount: int) -> int:
        return max(1, round(amount * self.scale))

    def program(self, name: str) -> str:
        """Builds workloads/NAME.c, as a distribution would."""
        target = self.scratch / name
        if not target.exists():
            subprocess.run(["cc", "-O2", "-g", "-D_GNU_SOURCE", "-pthread",
                            WORKLOADS / f"{name}.c", "-o", target], check=True)
        return str(target)

    def prefix(self, tool: Tool, *options: str, follows_python: bool = False) -> Command:
        """What goes before a command that is to be profiled. As in the native peers, an interpreter
        is a native program unless the figure is about Python."""
        if tool is Tool.HEAPLEDGER:
            return [str(self.heapledger), "run", *([] if follows_python else ["--no-python"]),
                    *options, "-o", str(self.recording), "--"]
        if tool is Tool.HEAPTRACK:
            return ["heaptrack", *options, "-o", str(self.recording.with_suffix(""))]
        return []

    def behind(self, prefix: Command, command: Command) -> Command:
        """Joins the two, and empties the folder that profiles go to."""
        shutil.rmtree(self.recording.parent, ignore_errors=True)
        self.recording.parent.mkdir()
        return prefix + command

    def under(self, tool: Tool, command: Command, *options: str) -> Command:
        return self.behind(self.prefix(tool, *options), command)

    def recorded_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.recording.parent.iterdir())

    def run(self, command: Command) -> Run:
        """Times the whole command, which must succeed."""
        with open(self.scratch / "stdout", "w+") as out, open(self.scratch / "stderr", "w+") as err:
            start = time.perf_counter()
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            out.seek(0)
            err.seek(0)
            if process.returncode:
                sys.exit(f"{' '.join(command)} ended with {process.returncode}:\n"
                         f"{out.read()}{err.read()}")
            return Run(seconds, usage.ru_maxrss * 1024, out.read())

    def best_seconds(self, command: Command, tools: Sequence[Tool]) -> Dict[Tool, float]:
        """The tools take turns, so that a busy moment does not count against one alone."""
        expected = self.run(command).output
        times: Dict[Tool, List[float]] = {tool: [] for tool in tools}
        for _ in range(self.rounds):
            for tool in tools:
                run = self.run(self.under(tool, command))
                # heaptrack adds lines of its own.
                if expected not in run.output:
                    sys.exit(f"{command[0]} printed something else under {tool.value}")
                times[tool].append(run.seconds)
        return {tool: min(seconds) for tool, seconds in times.items()}


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Markdown, with the first column on the left and the figures on the right."""
    widths = [max(4, *map(len, column)) for column in zip(header, *rows)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    print(f"\n### {title}\n")
    for row in (header, rule, *rows):
        cells = [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        print(f"| {' | '.join(cells)} |", flush=True)


def size_text(size: float) -> str:
    return f"{size / 2**20:,.1f} MiB" if abs(size) >= 2**20 else f"{size / 2**10:,.1f} KiB"

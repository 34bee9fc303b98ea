"""Reports that list, or compare, a million stacks."""
import os

from measure import Bench, Tool, print_table, size_text


def large_lists(bench: Bench) -> None:
    count = bench.scaled(1000000)
    bench.run(bench.under(Tool.HEAPLEDGER, [bench.program("spread"), str(count)]))
    recording = str(bench.recording)
    rows = []
    for words in ("report REC --format json --top all", "report REC --growth", "diff REC REC",
                  "report REC --from 50%"):
        arguments = [recording if word == "REC" else word for word in words.split()]
        runs = [bench.run([str(bench.heapledger), *arguments, "-o", os.devnull])
                for _ in range(bench.rounds)]
        rows.append([f"`{words}`", f"{min(run.seconds for run in runs):.2f} s",
                     size_text(max(run.resident_bytes for run in runs))])
    print_table(f"Lists of {count:,} stacks that all look different",
                ["command", "time", "resident"], rows)

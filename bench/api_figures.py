"""What heaptrace and heapledger.h cost."""
import subprocess
import sys

from measure import WORKLOADS, Bench, Tool, print_table


def api(bench: Bench) -> None:
    build = bench.heapledger.resolve().parents[1]
    program = str(bench.scratch / "annotated")
    subprocess.run(["cc", "-O2", "-g", f"-I{build}/include", str(WORKLOADS / "annotated.c"), "-o",
                    program, f"-L{build}/lib", f"-Wl,-rpath,{build}/lib", "-lheaptrace"],
                   check=True)
    leaks, blocks = bench.scaled(1000000), bench.scaled(10000000)
    runs = [bench.run(["sh", "-c", f'"$0" leaks {leaks} 2>&1 | tail -2', program])
            for _ in range(bench.rounds)]
    if f"leak at {leaks} blocks" not in runs[0].output:
        sys.exit(f"heaptrace miscounted: {runs[0].output}")
    pooled = bench.best_seconds([program, "pool", str(blocks)], [Tool.NONE, Tool.HEAPLEDGER])
    print_table("heaptrace and heapledger.h", ["job", "time"],
                [[f"list {leaks:,} leaked blocks", f"{min(run.seconds for run in runs):.2f} s"],
                 *([f"report a pool's block, {tool.value}", f"{seconds / blocks * 1e9:.1f} ns"]
                   for tool, seconds in pooled.items())])

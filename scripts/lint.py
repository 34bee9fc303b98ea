"""Checks the project's source files, or with --format reformats the C and C++."""
import argparse
import json
import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Dict, List

ROOT = Path(__file__).resolve().parents[1]
ARCH = "src/recorder/arch"


def project_files(paths: List[str]) -> List[str]:
    """New files count too, before they are committed."""
    names = subprocess.check_output(["git", "ls-files", "-z", "--cached", "--others",
                                     "--exclude-standard", "--", *paths], text=True)
    return sorted(name for name in names.split("\0") if os.path.isfile(name))


def is_shell(name: str) -> bool:
    with open(name, "rb") as file:
        first_line = file.readline(80)
    return first_line.startswith(b"#!") and first_line.rstrip().endswith(b"sh")


def plain_command(name: str) -> Dict[str, object]:
    """How to compile a file that CMake does not: a test's program, or another CPU's code."""
    cpu = Path(name).relative_to(ARCH).parts[0] if is_for_one_cpu(name) else platform.machine()
    language = {".cpp": ["clang++", "-std=gnu++17", "-fsized-deallocation"],
                ".c": ["clang", "-std=gnu11"],
                ".h": ["clang", "-std=gnu11", "-x", "c-header"]}[Path(name).suffix]
    # A header's functions are there for other files.
    warnings = ["-Wall", "-Wextra", *(["-Wno-unused-function"] if name.endswith(".h") else [])]
    headers = subprocess.check_output(["pkg-config", "--cflags", "glib-2.0", "python3"], text=True)
    return {"directory": str(ROOT), "file": str(ROOT / name),
            "arguments": [*language, f"--target={cpu}-linux-gnu", *warnings, "-O2",
                          "-D_GNU_SOURCE", f"-I{ROOT}/src", f"-I{ROOT}/{ARCH}/{cpu}",
                          f"-I{ROOT}/include", f"-I{ROOT}/compat/heaptrace",
                          *headers.replace("-I", "-isystem").split(),
                          f"-I{ROOT}/tests/programs", "-c", str(ROOT / name)]}


def is_for_one_cpu(name: str) -> bool:
    return Path(name).parent.parent == Path(ARCH)


def tidy_commands(files: List[str], build: Path) -> List[List[str]]:
    """Other headers are checked through the files that include them."""
    units = [name for name in files if not name.endswith(".h") or is_for_one_cpu(name)]
    # The first entry of a file wins: clang-tidy would check it once for each.
    known = {entry["file"]: entry
             for entry in reversed(json.loads((build / "compile_commands.json").read_text()))}
    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(
        json.dumps([known.get(str(ROOT / name)) or plain_command(name) for name in units]))
    # One file a run: the analyzer's checker of va_list keeps state from one to the next.
    return [["clang-tidy", "--quiet", "-p", str(database), name]
            for name in sorted(units, key=os.path.getsize, reverse=True)]


def check_commands(files: List[str], build: Path) -> List[List[str]]:
    python = [name for name in files if name.endswith(".py")]
    tools = [(["mypy", "--strict", f"--cache-dir={build}/mypy"],
              [name for name in python if not name.startswith("tests/")]),
             (["flake8"], python),
             (["shellcheck"], [name for name in files if is_shell(name)]),
             (["clang-format", "--dry-run", "--Werror"], native(files))]
    commands = [tool + names for tool, names in tools if names]
    if any(name.startswith(("src/", "docs/architecture.md")) for name in files):
        commands.append([sys.executable, "scripts/check_layers.py"])
    for folder, script in ("web/", "lint"), ("compat/node/", "lint:node"):
        if any(name.startswith(folder) for name in files):
            commands.append(["npm", "--prefix", "web", "run", "--silent", script])
    return commands + tidy_commands(native(files), build)


def native(files: List[str]) -> List[str]:
    return [name for name in files if name.endswith((".c", ".cpp", ".h"))]


def passes(command: List[str]) -> bool:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, text=True, errors="replace")
    if result.returncode:
        print(f"== {command[0]}\n{result.stdout}", end="", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", help="files or folders (default: all)")
    parser.add_argument("--format", action="store_true")
    parser.add_argument("--build", type=Path, default=ROOT / "build/lint",
                        help="the folder that `make lint` configured")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    build = options.build.resolve()
    paths = [os.path.abspath(path) for path in options.paths]
    os.chdir(ROOT)
    files = project_files(paths)
    if not files:
        parser.error("no such files in the project")
    if options.format:
        return subprocess.call(["clang-format", "-i", *native(files)]) if native(files) else 0

    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(passes, check_commands(files, build)))
    print(f"lint: {results.count(True)} of {len(results)} checks passed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Runs clang-tidy on the sources of a build, but for those that have passed as they are now.

A pass is remembered under a hash of the tool's version, its rules, the compile command and every
file that the source includes. The repository's own path is left out, so clones share their passes.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-22"
ROOT = Path(__file__).resolve().parent.parent
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cubist" / "tidy"
PRECOMPILED_HEADER = re.compile(r'-Xclang -include-pch -Xclang ("[^"]*"|\S+)')

Entry = dict[str, str]  # of compile_commands.json


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@functools.cache
def content_hash(file: str) -> str:
    content = Path(file).read_bytes().replace(bytes(ROOT), b"")
    return hashlib.sha256(content).hexdigest()


def build_inputs(build: Path, entries: list[Entry], jobs: int) -> None:
    """Makes the generated and the precompiled headers; the latter save seconds on each source."""
    quoted = {path for entry in entries for path in PRECOMPILED_HEADER.findall(entry["command"])}
    targets = [os.path.relpath(shlex.split(path)[0], build) for path in sorted(quoted)]
    subprocess.run(
        ["ninja", "--quiet", f"-j{jobs}", "cubist_dialect", *targets], cwd=build, check=True
    )


def included_files(build: Path, entries: list[Entry], jobs: int) -> dict[str, list[str]]:
    # A precompiled header would hide the files that it was made from.
    plain = [entry | {"command": PRECOMPILED_HEADER.sub("", entry["command"])} for entry in entries]
    database = build / "commands_to_scan.json"
    database.write_text(json.dumps(plain))
    scan = output_of(
        "clang-scan-deps-22", "-j", str(jobs), "-format=experimental-full",
        f"-compilation-database={database}",
    )  # fmt: skip
    units = (unit["commands"][0] for unit in json.loads(scan)["translation-units"])
    return {unit["input-file"]: unit["file-deps"] for unit in units}


def pass_marker(entry: Entry, files: list[str], version: str) -> Path:
    rules = (folder / ".clang-tidy" for folder in Path(entry["file"]).parents)
    inputs = files + [str(file) for file in rules if file.exists()]
    key = "\n".join([version, entry["command"].replace(str(ROOT), ""), *map(content_hash, inputs)])
    return PASSES / hashlib.sha256(key.encode()).hexdigest()


def passes(build: Path, source: str, marker: Path) -> bool:
    result = subprocess.run(
        [TIDY, "--quiet", "-p", build, source], capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        print(result.stdout + result.stderr, end="", flush=True)
        return False
    marker.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("under", type=Path, nargs="*", default=[ROOT], help="files or folders")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    build: Path = arguments.build.resolve()

    subprocess.run(["ninja", "--quiet", "build.ninja"], cwd=build, check=True)
    entries: list[Entry] = [
        entry
        for entry in json.loads((build / "compile_commands.json").read_text())
        if not Path(entry["file"]).is_relative_to(build)
        and any(Path(entry["file"]).is_relative_to(path.resolve()) for path in arguments.under)
    ]
    build_inputs(build, entries, arguments.jobs)
    files = included_files(build, entries, arguments.jobs)
    version = output_of(TIDY, "--version")
    markers = {
        entry["file"]: pass_marker(entry, files[entry["file"]], version) for entry in entries
    }
    changed = [source for source, marker in markers.items() if not marker.exists()]

    PASSES.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = list(pool.map(lambda source: passes(build, source, markers[source]), changed))
    print(
        f"clang-tidy: {len(changed)} sources checked, {results.count(False)} with errors, "
        f"{len(markers) - len(changed)} unchanged"
    )
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Holds the sources to the table of folders in docs/architecture.md, and prints what breaks it.

A row names its folders in its first cell, and the folders of src/ that they may include from in
its last, as code spans. `a/{b,c}` stands for two folders and `a/*` for each one directly in `a`.
Any source may include its own folder's headers and the public ones.
"""

import argparse
import graphlib
import itertools
import os
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

TABLE = "docs/architecture.md"
TOO_MANY_FILES = 40
SOURCE_SUFFIXES = {".cpp", ".hpp", ".h", ".cu", ".td", ".inc", ".def", ".in"}
INCLUDE = re.compile(r'\s*#?\s*include\s*["<]([^">]+)[">]')
DRIVER_HEADER = re.compile(
    r"(vulkan|webgpu|wgpu|hip)/.*|(vulkan|volk|webgpu|wgpu|cuda|nvrtc)\w*\.h(pp)?"
)
WITHOUT_DRIVERS = "src/compiler"


@dataclass(frozen=True)
class Row:
    folders: tuple[str, ...]
    may_use: tuple[str, ...]


@dataclass(frozen=True)
class Include:
    place: str  # FILE:LINE
    name: str
    source: str  # the including file's folder
    target: str | None  # the header's folder, if that is in src/


def expand(pattern: str) -> list[str]:
    group = re.search(r"\{([^{}]*)\}", pattern)
    if group is None:
        return [pattern.rstrip("/")]
    before, after = pattern[: group.start()], pattern[group.end() :]
    return [path for word in group[1].split(",") for path in expand(before + word.strip() + after)]


def patterns_in(cell: str) -> list[str]:
    return [path for span in re.findall(r"`([^`]+)`", cell) for path in expand(span)]


def matches(folder: str, pattern: str) -> bool:
    return PurePosixPath("/", folder).match("/" + pattern)


def read_table(root: Path) -> list[Row]:
    """The rows for folders of src/."""
    section = (root / TABLE).read_text().partition("\n## Folders\n")[2].partition("\n## ")[0]
    rows = []
    for line in section.splitlines():
        if not line.startswith("| `src/"):
            continue
        cells = line.strip().strip("|").split("|")
        may_use = tuple("src/" + pattern for pattern in patterns_in(cells[-1]))
        rows.append(Row(tuple(patterns_in(cells[0])), may_use))
    return rows


def row_of(folder: str, rows: list[Row]) -> Row | None:
    """A row that names the folder in full comes before one that has it by a star."""
    found = [row for row in rows if any(matches(folder, pattern) for pattern in row.folders)]
    return min(found, key=lambda row: folder not in row.folders, default=None)


def files_by_folder(root: Path) -> dict[str, list[Path]]:
    folders: dict[str, list[Path]] = {}
    for file in sorted([*(root / "src").rglob("*"), *(root / "include").rglob("*")]):
        if file.is_file() and not file.name.startswith("."):
            folders.setdefault(file.parent.relative_to(root).as_posix(), []).append(file)
    return folders


def folder_of_header(root: Path, folder: str, name: str) -> str | None:
    """Looks from the including folder up to src/, as the build's include paths do."""
    for start in [Path(folder), *Path(folder).parents[:-1], Path("src")]:
        header = Path(os.path.normpath(start / name))
        if (root / header).is_file():
            return header.parent.as_posix() if header.parts[0] == "src" else None
    return None


def includes_of(root: Path, folder: str, file: Path) -> Iterator[Include]:
    for number, line in enumerate(file.read_text().splitlines(), start=1):
        if found := INCLUDE.match(line):
            target = folder_of_header(root, folder, found[1])
            yield Include(f"{folder}/{file.name}:{number}", found[1], folder, target)


def find_cycle(uses: Mapping[str, list[str]]) -> list[str]:
    """Each name uses the next, and the last is the first again. Empty if there is no cycle."""
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        return list(reversed(error.args[1]))
    return []


def table_errors(rows: list[Row], folders: list[str]) -> Iterator[str]:
    for folder in folders:
        if row_of(folder, rows) is None:
            yield f"{TABLE}: the table of folders has no row for {folder}/"
    for pattern in sorted({pattern for row in rows for pattern in row.folders + row.may_use}):
        if not any(matches(folder, pattern) for folder in folders):
            yield f"{TABLE}: the table names {pattern}/, which has no sources"
    uses: dict[str, list[str]] = {}
    for row in rows:
        allowed = [folder for folder in folders if any(matches(folder, p) for p in row.may_use)]
        others = [row_of(folder, rows) for folder in allowed]
        # The folders of one row may use each other, as long as the code has no cycle.
        uses[row.folders[0]] = [other.folders[0] for other in others if other and other != row]
    if cycle := find_cycle(uses):
        yield f"{TABLE}: the table allows a cycle: {' -> '.join(cycle)}"


def include_errors(rows: list[Row], includes: list[Include]) -> Iterator[str]:
    examples: dict[str, dict[str, Include]] = {}
    for include in includes:
        source, target = include.source, include.target
        if Path(source).is_relative_to(WITHOUT_DRIVERS) and DRIVER_HEADER.fullmatch(include.name):
            yield f"{include.place}: {WITHOUT_DRIVERS}/ may not use a driver's {include.name}"
        if target is None or target == source:
            continue
        examples.setdefault(source, {}).setdefault(target, include)
        row = row_of(source, rows)
        if row is None or not any(matches(target, pattern) for pattern in row.may_use):
            yield f"{include.place}: {source}/ may not use {target}/ ({include.name})"
    if cycle := find_cycle({source: list(targets) for source, targets in examples.items()}):
        steps = [examples[source][target] for source, target in itertools.pairwise(cycle)]
        lines = "".join(f"\n  {step.place} includes {step.name}" for step in steps)
        yield f"folders include each other in a cycle: {' -> '.join(cycle)}{lines}"


def find_errors(root: Path) -> list[str]:
    files = files_by_folder(root)
    sources = {
        folder: found
        for folder in files
        if (found := [file for file in files[folder] if file.suffix in SOURCE_SUFFIXES])
    }
    rows = read_table(root)
    includes = [
        include
        for folder in sources
        for file in sources[folder]
        for include in includes_of(root, folder, file)
    ]
    crowded = [
        f"{folder}/ has {len(files[folder])} files: split it into folders of under {TOO_MANY_FILES}"
        for folder in files
        if len(files[folder]) >= TOO_MANY_FILES
    ]
    private = [folder for folder in sources if folder.split("/")[0] == "src"]
    return [*table_errors(rows, private), *include_errors(rows, includes), *crowded]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path(__file__).resolve().parents[1])
    errors = find_errors(parser.parse_args().root)
    for error in errors:
        print(error)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())

"""Finds the kernel functions that the library launches, in its sources."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

LIBRARY = Path(__file__).parents[2] / "src" / "kernels"
DEFINITION = re.compile(r"^void (\w+)\([^;]*?\) \{(?:[^\n]*\}$|.*?^\})", re.M | re.S)
# `launch` has many wrappers. Nothing else takes a function as a template's argument.
TEMPLATE_ARGUMENT = re.compile(r'<\s*(\w+)(?:<[^;>]*>)?>(?:\s*\.named\("(\w+)"\))?')


class Kernel(NamedTuple):
    function: str
    name: str  # in a dump
    file: str
    lines: range
    has_namesake: bool = False

    def has_made(self, stem: str, assembly: str) -> bool:
        """Whether a dump is this kernel's. Its source lines tell namesakes apart."""
        if stem.rpartition("-")[0] != self.name:
            return False
        if not self.has_namesake:
            return True
        files = {
            number: f"{folder}/{name}"
            for number, folder, name in re.findall(r'\.file\s+(\d+) "(.*)" "(.*)"', assembly)
        }
        return any(
            files.get(number, "").endswith(self.file) and int(line) in self.lines
            for number, line in re.findall(r"\.loc\s+(\d+) (\d+)", assembly)
        )


def launched_kernels() -> list[Kernel]:
    sources = {file: file.read_text() for file in sorted(LIBRARY.rglob("*.[ch]pp"))}
    names = {
        function: name or function
        for text in sources.values()
        for function, name in TEMPLATE_ARGUMENT.findall(text)
    }
    kernels = []
    for file, text in sources.items():
        for found in DEFINITION.finditer(text):
            if found[1] in names:
                first, last = (text.count("\n", 0, at) + 1 for at in found.span())
                path = str(file.relative_to(LIBRARY))
                kernels.append(Kernel(found[1], names[found[1]], path, range(first, last + 1)))
    assert len(kernels) >= 70, "the patterns no longer match the sources"
    uses = Counter(kernel.name for kernel in kernels)
    return [kernel._replace(has_namesake=uses[kernel.name] > 1) for kernel in kernels]

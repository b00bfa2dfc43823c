"""The manual's pages, and the fenced blocks in them."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [
    *(ROOT / name for name in ("README.md", "CHANGELOG.md", "CONTRIBUTING.md")),
    *sorted(ROOT.glob("docs/*.md")),
]
FENCED = re.compile(r"^ *```(\S*) *(.*)\n((?:.*\n)*?) *```$", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    page: Path
    line: int  # of its first line of text
    language: str
    name: str
    text: str

    def __str__(self) -> str:
        return f"{self.page.relative_to(ROOT)}:{self.line}"

    @property
    def is_program(self) -> bool:
        return self.language == "cpp" and re.search(r"^int main\(", self.text, re.M) is not None

    @property
    def file(self) -> Path:
        """Where it is extracted to, if it has a name."""
        is_header = self.language == "cpp" and not self.is_program
        return Path(self.page.stem.lower(), f"{self.name}.{'hpp' if is_header else self.language}")


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text()
    return [
        Block(page, text.count("\n", 0, match.start(3)) + 1, *match.groups())
        for match in FENCED.finditer(text)
    ]


def all_blocks() -> list[Block]:
    return [block for page in PAGES for block in blocks_of(page)]


def prose_of(page: Path) -> str:
    return FENCED.sub("", page.read_text())

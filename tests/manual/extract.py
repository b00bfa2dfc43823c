"""usage: extract.py FOLDER

Writes each named block of the manual to FOLDER/PAGE/NAME.LANGUAGE; C++ without `main` is a header.
"""

import sys
from pathlib import Path

from pages import Block, all_blocks


def source_of(block: Block) -> str:
    if block.language != "cpp":
        return block.text
    # A program's messages must be those that a reader gets who saves it under its name.
    place = f'1 "{block.file.name}"' if block.is_program else f'{block.line} "{block.page}"'
    return f"#line {place}\n{block.text}"


def main() -> None:
    folder = Path(sys.argv[1])
    sources = {folder / block.file: source_of(block) for block in all_blocks() if block.name}
    for stale in set(folder.glob("*/*")) - set(sources):
        stale.unlink()
    for file, source in sources.items():
        if not file.exists() or file.read_text() != source:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(source)


if __name__ == "__main__":
    main()

"""Runs the manual's blocks of Python, from the pages' own text."""

import runpy
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "manual"))
from pages import all_blocks

_FOLDER = tempfile.TemporaryDirectory()


def saved(path):
    """The block `blocks/PAGE/NAME.python` as the file NAME.py."""
    (block,) = (each for each in all_blocks() if each.name and f"blocks/{each.file}" == path)
    file = Path(_FOLDER.name, block.file).with_suffix(".py")
    file.parent.mkdir(exist_ok=True)
    file.write_text(block.text)
    return file


def shown_after(path):
    """The output in the next block of the same page, which is plain text."""
    blocks = all_blocks()
    number = next(k for k, each in enumerate(blocks) if each.name and f"blocks/{each.file}" == path)
    assert blocks[number + 1].language == "text"
    return blocks[number + 1].text


def run_block(path):
    return runpy.run_path(str(saved(path)))

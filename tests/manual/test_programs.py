"""Runs the manual's programs and `console` blocks, and compares what they print with the page."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from pages import Block, all_blocks, blocks_of

BUILD = Path(os.environ["CUBIST_BUILD"])


def run(block: Block, script: str) -> subprocess.CompletedProcess[str]:
    """In a new folder that holds the programs of the block's page, and with a new cache."""
    with tempfile.TemporaryDirectory() as folder:
        for program in BUILD.glob(f"manual/programs/{block.file.parent}/*"):
            Path(folder, program.name).symlink_to(program)
        settings = {"PATH": f"{BUILD}/bin:{os.environ['PATH']}", "CUBIST_CACHE": f"{folder}/cache"}
        return subprocess.run(
            ["bash", "-ec", script], cwd=folder, env=os.environ | settings, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False,
        )  # fmt: skip


def pattern_of(lines: list[str]) -> str:
    """`...` stands for any part of a line, or by itself for any number of lines."""
    return "".join(
        r"(.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in lines
    )


class Programs(unittest.TestCase):
    def expect(self, block: Block, script: str, lines: list[str]) -> None:
        result = run(block, script)
        self.assertEqual(result.returncode, 0, result.stdout)
        self.assertRegex(result.stdout, rf"\A{pattern_of(lines)}\Z")

    def test_console_blocks(self) -> None:
        for block in all_blocks():
            if block.language == "console":
                lines = block.text.splitlines()
                script = "\n".join(line[2:] for line in lines if line.startswith("$ "))
                with self.subTest(str(block)):
                    self.expect(
                        block, script, [line for line in lines if not line.startswith("$ ")]
                    )

    def test_each_program_shows_its_result(self) -> None:
        for block in filter(lambda block: block.is_program, all_blocks()):
            with self.subTest(str(block)):
                if lines := re.findall(r"// Prints (.*)", block.text):
                    self.expect(block, f"./{block.name}", lines)
                else:
                    consoles = [b.text for b in blocks_of(block.page) if b.language == "console"]
                    self.assertRegex("".join(consoles), rf"(?m)^\$ .*\./{block.name}\b")


if __name__ == "__main__":
    unittest.main()

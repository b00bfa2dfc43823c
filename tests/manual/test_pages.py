"""What can be checked from the manual's text alone."""

import re
import unittest
from collections import Counter
from pathlib import Path

from pages import PAGES, ROOT, all_blocks, prose_of


def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Blocks(unittest.TestCase):
    def test_cpp_goes_by_no_other_name(self) -> None:
        known = {"cpp", "console", "sh", "cmake", "cuda", "mlir", "ptx", "python", "text", ""}
        self.assertEqual([str(block) for block in all_blocks() if block.language not in known], [])

    def test_each_has_a_name_of_its_own(self) -> None:
        blocks = [
            block for block in all_blocks() if block.language in ("cpp", "python") or block.name
        ]
        uses = Counter(block.file for block in blocks)
        for block in blocks:
            with self.subTest(str(block)):
                self.assertRegex(block.name, r"^\w+$", "write ```cpp NAME")
                self.assertEqual(uses[block.file], 1)

    def test_each_named_one_is_used(self) -> None:
        sources = [*ROOT.glob("tests/**/*.cpp"), *ROOT.glob("tests/**/*.py")]
        tests = "".join(file.read_text() for file in sources)
        for block in all_blocks():
            if block.name and not block.is_program:
                with self.subTest(str(block)):
                    path = f"blocks/{block.file}"
                    self.assertTrue(f'"{path}"' in tests, f"no test uses {path}")


class References(unittest.TestCase):
    def test_links_lead_somewhere(self) -> None:
        for page in PAGES:
            without_code = re.sub(r"`[^`\n]*`", "", prose_of(page))
            for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", without_code):
                with self.subTest(page=page.name, link=link):
                    path, _, anchor = link.partition("#")
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors_of(target))

    def test_paths_exist(self) -> None:
        in_repository = (
            r"`((?:bench|cmake|examples|include|python|scripts|src|tests|tools)/[\w./*-]*)`"
        )
        for page in PAGES:
            for path in re.findall(in_repository, prose_of(page)):
                with self.subTest(page=page.name, path=path):
                    self.assertTrue(any(ROOT.glob(path.replace("NAME", "*"))))


if __name__ == "__main__":
    unittest.main()

"""Checks the site in build/docs, and that a build fails where it should. ./dev docs runs this."""

import html
import json
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from urllib.parse import unquote

ROOT = Path(__file__).resolve().parents[2]
SITE = ROOT / "build/docs"


def plain(markup: str) -> str:
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


class Site(unittest.TestCase):
    def setUp(self) -> None:
        self.pages = {page: page.read_text() for page in SITE.rglob("*.html")}
        del self.pages[SITE / "404.html"]  # for a server, so its links are absolute
        sections = json.loads((SITE / "search/search_index.json").read_text())["docs"]
        self.entries = [
            (plain(section["title"]), plain(section["text"]))
            for section in sections
            if section["location"].startswith("reference/")
        ]

    def entry(self, name: str) -> str:
        """What the search knows under a heading that starts with this name."""
        return " ".join(text for title, text in self.entries if title.split(", ")[0] == name)

    def test_names_have_entries(self) -> None:
        for name, part in {
            "Type": "The number of lanes",
            "Type::with_width": "Type with_width(int lanes) const;",
            "AnyTensor::permute": "AnyTensor permute(const std::vector<int>& order) const;",
            "Dimensions::rank": "int rank() const;",
            "DeviceProperties": "multiprocessors",
            "FastMathRules": "assume_finite",
            "Atomic::compare_exchange": "atomicCAS",
            "load_box": "TMA",
            "warpgroup_multiply": "wgmma",
            "kernels::attention": "GQA",
            "collectives::Communicator::all_reduce": "const AnyBuffer& in",
            "if_": "#define if_",
            "FixedType": "concept FixedType;",
            # Made by macros:
            "sin": "template <Floating V> V tan(const V& x);",
            "unit_pos": "Index unit_pos_y();",
            "Atomic::fetch_add": "T fetch_sub(",
            # Of classes in `detail`:
            "Scalar::operator+=": "Scalar operator*(const Scalar& a, const Scalar& b)",
            "Vec::operator==": "Vec<Bool> operator<=(const Vec& a, const Vec& b)",
            "PlaneMatrix::rows": "int columns() const;",
            "launch<kernel>.named": "named(std::string_view name)",
        }.items():
            with self.subTest(name):
                self.assertIn(part, self.entry(name))

    def test_the_reference_names_no_internal_type(self) -> None:
        headers = "".join(header.read_text() for header in ROOT.glob("include/**/*.hpp"))
        in_detail = r"^namespace \S*detail \{\n(.*\n\}$|(?s:.*?)^\}  // namespace)"
        blocks = re.findall(in_detail, headers, re.MULTILINE)
        declared = r"^(?:struct|class|concept|using|enum class) (?:CUBIST_\w+ )?(\w+)"
        internal = set(re.findall(declared, "".join(blocks), re.MULTILINE))
        self.assertIn("Subscript", internal)
        # The first page explains three; the others are also names of template parameters.
        internal -= {"Common", "LaneOf", "WithLane", "Format", "Combine"}
        for page in SITE.glob("reference/*.html"):
            code = plain(" ".join(re.findall(r"(?s)<pre>.*?</pre>", self.pages[page])))
            with self.subTest(page.name):
                self.assertEqual(set(re.findall(r"\w+", code)) & {"detail", *internal}, set())

    def test_links_and_pictures_lead_somewhere(self) -> None:
        """MkDocs checks those in Markdown, but not those in HTML or from the hooks."""
        anchors = {page: set(re.findall(r' id="(.*?)"', text)) for page, text in self.pages.items()}
        for page, text in self.pages.items():
            for link in set(re.findall(r' (?:href|src)="(?!https?:)(.*?)"', text)):
                path, _, anchor = unquote(link).partition("#")
                target = (page.parent / path).resolve() if path else page
                self.assertTrue(target.exists(), f"{page}: {link}")
                self.assertTrue(not anchor or anchor in anchors[target], f"{page}: {link}")

    def test_no_markdown_is_left_as_text(self) -> None:
        """MkDocs wants a blank line before a list or a table, where GitHub does not."""
        for page, text in self.pages.items():
            prose = re.sub(r"(?s)<(code|nav|script)\b.*?</\1>", "", text)
            self.assertEqual(re.findall(r"(?m)\| ---.*|```.*|^ *(?:-|1\.) .*", prose), [], page)

    def test_nothing_is_loaded_from_the_network(self) -> None:
        for page, text in self.pages.items():
            self.assertNotRegex(text, r'<(script|link|img)\b[^>]*"(https?:)?//', page)


class Mistakes(unittest.TestCase):
    def build_with(self, path: str, text: str) -> str:
        """Builds a copy in which a file ends with more text, and gives why that fails."""
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder)
            for part in ("include", "docs", "scripts/site"):
                shutil.copytree(ROOT / part, copy / part)
            for page in ROOT.glob("*.md"):
                shutil.copy(page, copy)
            with (copy / path).open("a") as file:
                file.write(text)
            command = ["mkdocs", "build", "--config-file", "scripts/site/mkdocs.yml"]
            result = subprocess.run(command, cwd=copy, capture_output=True, text=True)
        self.assertNotEqual(result.returncode, 0)
        return result.stderr

    def test_names_without_comments(self) -> None:
        code = "namespace cubist {\nint bare();\n/// Has one.\nstruct Kept { int lost; };\n}\n"
        message = self.build_with("include/cubist/type.hpp", code)
        self.assertRegex(message, r"cubist/type.hpp:\d+: bare has no comment")
        self.assertIn("Kept::lost has no comment", message)

    def test_a_warning_of_doxygen(self) -> None:
        code = "namespace cubist {\n/// @param absent Is not there.\nint odd(int present);\n}\n"
        self.assertIn("'absent'", self.build_with("include/cubist/type.hpp", code))

    def test_a_header_without_a_page(self) -> None:
        code = "/// @file\n/// New.\n\nnamespace cubist {\n/// New.\nint fresh();\n}\n"
        message = self.build_with("include/cubist/fresh.hpp", code)
        self.assertIn("Add cubist/fresh.hpp to TOPICS", message)

    def test_a_broken_link(self) -> None:
        message = self.build_with("README.md", "\n[a](docs/none.md) [b](docs/math.md#none)\n")
        self.assertRegex(message, r"WARNING.*'docs/none.md'")
        self.assertRegex(message, r"WARNING.*'docs/math.md#none'")


if __name__ == "__main__":
    unittest.main()

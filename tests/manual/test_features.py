"""usage: test_features.py PROGRAM

Compares the tables of docs/features.md with the targets that the program describes, and with the
members that target.hpp declares. With CUBIST_RENEW_PAGES set, it writes them instead.
"""

import difflib
import json
import os
import re
import subprocess
import sys

from pages import ROOT

PAGE = ROOT / "docs/features.md"
HEADER = ROOT / "include/cubist/target.hpp"
SKIPPED = 77

# The title of each table of flags, the type that declares its rows, and what they mean.
TABLES = [
    ("Support", "struct Support", "A kernel that needs what is missing here is refused."),
    ("Features", "enum class Feature", "What is missing here is emulated, and only costs time."),
    ("Guarantees", "struct Guarantees",
     "[Devices](devices.md#what-a-device-supports-and-guarantees) says what holds without each."),
]  # fmt: skip
LIMITS = {"plane_size": 1, "max_units": 1, "max_shared_bytes": 1024, "max_local_bytes": 1024}

Targets = dict[str, dict[str, dict[str, int]]]  # by column, table and row


def members_of(declaration: str) -> dict[str, str]:
    """Their names and comments."""
    body = HEADER.read_text().split(declaration + " {\n")[1].split("\n};")[0]
    members = re.findall(r"^  (?:bool )?(\w+)(?: = \w+)?[,;] *(?:///< (.*)\.)?", body, re.MULTILINE)
    return dict(members)


def table(columns: list[str], rows: list[list[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def tables_of(targets: Targets) -> str:
    columns = [f"`{name}`" for name in targets]
    text = ""
    for title, declaration, meaning in TABLES:
        rows = [
            [f"`{name}`", *("✓" if of[title][name] else "" for of in targets.values()), comment]
            for name, comment in members_of(declaration).items()
        ]
        if any(len(of[title]) != len(rows) for of in targets.values()):
            sys.exit(f"a member of {declaration} has no row")
        text += f"\n## {title}\n\n{meaning}\n\n" + table(["", *columns, "Stands for"], rows)
    rows = [
        [f"`{name}`" + (", in KB" if unit > 1 else "")]
        + [f"{of['Limits'][name] // unit:,}" for of in targets.values()]
        for name, unit in LIMITS.items()
    ]
    return text + "\n## Limits\n\n" + table(["", *columns], rows)


def main() -> int:
    described = subprocess.run([sys.argv[1]], stdout=subprocess.PIPE, check=False)
    if described.returncode != 0:
        is_required = "CUBIST_TEST_REQUIRE" in os.environ
        return SKIPPED if described.returncode == SKIPPED and not is_required else 1
    page = PAGE.read_text()
    renewed = page[: page.index("-->\n")] + "-->\n" + tables_of(json.loads(described.stdout))
    if "CUBIST_RENEW_PAGES" in os.environ:
        PAGE.write_text(renewed)
    elif page != renewed:
        sys.stdout.writelines(difflib.unified_diff(page.splitlines(True), renewed.splitlines(True)))
        print(f"{PAGE} is stale: run this again with CUBIST_RENEW_PAGES=1")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

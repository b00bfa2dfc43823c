"""Adds up a folder of JUnit reports into the closing lines of `./dev test`.

`ctest.xml` has one entry for each program. Where the entry NAME has a report of its own,
`test-NAME.xml`, the cases in that count instead.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element


def cases(report: Path) -> list[Element]:
    return list(ElementTree.parse(report).iter("testcase"))


def outcome(case: Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    if case.find("skipped") is not None or case.get("status") in ("notrun", "disabled"):
        return "skipped"
    return "passed"


def skip_reason(case: Element) -> str:
    skipped = case.find("skipped")
    lines = "" if skipped is None else skipped.get("message", "").strip()
    reason = lines.splitlines()[-1] if lines else "no reason given"
    device, is_on_a_device, _ = case.get("classname", "").partition("/")
    return f"{device}: {reason}" if is_on_a_device else reason


def all_cases(folder: Path) -> Iterator[Element]:
    for program in cases(folder / "ctest.xml"):
        report = folder / f"test-{program.get('name')}.xml"
        own_cases = cases(report) if report.exists() else []
        yield from own_cases
        # A program can fail after its cases have passed, as when it leaks.
        fails_alone = outcome(program) == "failed" and "failed" not in map(outcome, own_cases)
        if not own_cases or fails_alone:
            yield program


def main() -> None:
    results = list(all_cases(Path(sys.argv[1])))
    reasons = Counter(skip_reason(case) for case in results if outcome(case) == "skipped")
    for reason, count in reasons.most_common():
        print(f"Skipped {count}: {reason}")
    totals = Counter(map(outcome, results))
    print(f"{totals['passed']} passed, {totals['failed']} failed, {totals['skipped']} skipped")


if __name__ == "__main__":
    main()

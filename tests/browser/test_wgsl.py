"""usage: test_wgsl.py PROGRAM [GOOGLETEST OPTIONS]

Has Chromium compile the WGSL of each kernel that a test program launches on the check device.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import chromium

# Shows that a rejection would be noticed.
DIVERGENT_BARRIER = """@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) unit: u32) { if unit == 0 { workgroupBarrier(); } }"""


def dump_kernels(command: list[str], folder: Path) -> None:
    settings = {
        "CUBIST_DUMP": str(folder),
        "CUBIST_DUMP_TARGET": "only,browser",
        "GTEST_OUTPUT": "",
    }
    # Whether the program's tests pass is for its own entry to say. A crash would lose kernels.
    run = subprocess.run(
        command, env=os.environ | settings, capture_output=True, text=True, errors="replace"
    )
    if run.returncode not in (0, 1):
        sys.exit(f"{run.stdout[-2000:]}{run.stderr[-2000:]}\nended with {run.returncode}")


def reason_in(refusal: Path) -> str:
    """The first line, without its place and its numbers."""
    line = refusal.read_text(errors="replace").splitlines()[0]
    return re.sub(r"\b\d+\b", "N", line.split(": ", 1)[-1])


def main() -> None:
    chromium.skip_if_absent()
    with tempfile.TemporaryDirectory() as folder:
        site = Path(folder)
        dumps = site / "dumps"
        dump_kernels([sys.argv[1], "--gtest_filter=check/*", *sys.argv[2:]], dumps)
        names = {file.read_text(): file.name for file in sorted(dumps.glob("*.browser.wgsl"))}
        refusals = Counter(map(reason_in, dumps.glob("*.browser.refused.txt")))
        faults = {file.name: file.read_text() for file in dumps.glob("*.browser.failed.txt")}
        modules = {name: code for code, name in names.items()} | {"control": DIVERGENT_BARRIER}
        (site / "modules.json").write_text(json.dumps(modules))
        faults |= chromium.run("compile_wgsl.js", site, seconds=600)

    assert "uniform control flow" in faults.pop("control")
    for reason, count in refusals.most_common():
        print(f"Not for a browser, {count}: {reason}")
    for name, message in faults.items():
        print(f"\n{name}: {message}")
    print(f"{len(names)} distinct modules, {len(faults)} faults")
    assert len(names) > refusals.total(), "most kernels must reach the browser"
    assert not faults


if __name__ == "__main__":
    main()

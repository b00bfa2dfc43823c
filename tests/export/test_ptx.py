"""usage: test_ptx.py PTXAS TARGETS GPU PROGRAM [GOOGLETEST OPTIONS]

Runs a test program. Each kernel that it launches is compiled for the first target, such as sm_90,
and assembled for the GPU, which may be a later one. Further targets, after commas, are chips of
AMD's, which test_code_objects.py judges.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from test_code_objects import dump_kernels, faults_for

# The few larger modules would take most of the time.
MOST_OPTIMISED_BYTES = 100_000
# ptxas heeds the mark only straight after the label that the loop jumps to.
IGNORED_MARK = re.compile(
    r'^\$L__tmp\d+:\s*(?:\.loc.*\s*|//.*\s*)*\.pragma "nounroll"', re.MULTILINE
)


def complaints_about(module: Path, ptxas: str, gpu: str) -> str:
    if IGNORED_MARK.search(module.read_text(errors="replace")):
        return "a mark against unrolling follows a label for line numbers"
    architecture = "sm_90a" if "\n.target sm_90a" in module.read_text(errors="replace") else gpu
    command = [ptxas, "--gpu-name", architecture, "--output-file", os.devnull, str(module)]
    if module.stat().st_size > MOST_OPTIMISED_BYTES:
        command += ["--opt-level", "0"]
    run = subprocess.run(command, capture_output=True, text=True, errors="replace")
    return f"ptxas ended with {run.returncode}: {run.stderr}" if run.returncode != 0 else ""


def faults_of_ptx(ptxas: str, target: str, gpu: str, dumps: Path) -> dict[str, str]:
    modules = {file.read_bytes(): file for file in sorted(dumps.glob(f"*.{target}.ptx"))}
    refusals = list(dumps.glob(f"*.{target}.refused.txt"))
    faults = {file.name: file.read_text() for file in dumps.glob(f"*.{target}.failed.txt")}
    for module in modules.values():
        if complaints := complaints_about(module, ptxas, gpu):
            faults[module.name] = complaints
    for refusal in refusals:
        print(f"Not for {target}: {refusal.read_text(errors='replace').splitlines()[0]}")
    print(f"{target}: {len(modules)} distinct modules, {len(faults)} faults")
    if len(modules) <= 10 * len(refusals):
        faults[target] = "nearly all kernels must reach ptxas"
    return faults


def main() -> None:
    ptxas, targets, gpu, *program = sys.argv[1:]
    target, *chips = targets.split(",")
    has_ptxas = Path(ptxas).exists()
    if not has_ptxas:
        if "CUBIST_TEST_REQUIRE" in os.environ:
            sys.exit("ptxas is not installed: ./dev test installs it")
        print("ptxas is not installed, so no PTX is assembled", flush=True)

    with tempfile.TemporaryDirectory() as folder:
        dumps = Path(folder)
        status = dump_kernels(program, [target, *chips], dumps)
        faults = faults_of_ptx(ptxas, target, gpu, dumps) if has_ptxas else {}
        for chip in chips:
            faults |= faults_for(chip, dumps)

    for name, message in faults.items():
        print(f"\n{name}: {message}")
    assert status == 0, f"the program ended with {status}"
    assert not faults


if __name__ == "__main__":
    main()

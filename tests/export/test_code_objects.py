"""usage: test_code_objects.py CHIPS PROGRAM [GOOGLETEST OPTIONS]

Runs a test program. Each kernel that it launches is compiled, assembled and linked for each of
AMD's chips, which have commas between them.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

# A test sizes its launches for the device that runs them. Any other refusal is a fault.
RIGHT_REFUSALS = {
    "a cube of narrower planes": re.compile(
        r"^plane_matrices\.cpp:.* needs a multiple of (32|64) units in the cube, not (4|8|16|32)$"
        r"|the tiling .* by 32 (shared )?does not fit: its units must be whole planes$"
    ),
    "Hopper's wgmma": re.compile(r"the tiling warpgroups .* it needs a device with wgmma"),
    "tiles for more shared memory": re.compile(r"^tile_record\.cpp:.* tiles that are alive here"),
}


def dump_kernels(program: list[str], targets: list[str], folder: Path) -> int:
    """Gives the program's exit status."""
    settings = {"CUBIST_DUMP": str(folder), "CUBIST_DUMP_TARGET": ",".join(["only", *targets])}
    return subprocess.run(program, env=os.environ | settings).returncode


def faults_for(chip: str, dumps: Path) -> dict[str, str]:
    def texts(kind: str) -> dict[str, str]:
        files = sorted(dumps.glob(f"*.{chip}.{kind}.txt"))
        return {file.name: file.read_text(errors="replace") for file in files}

    faults = texts("failed")
    refusals: Counter[str] = Counter()
    for name, text in texts("refused").items():
        line = text.splitlines()[0]
        reasons = [reason for reason, pattern in RIGHT_REFUSALS.items() if pattern.search(line)]
        refusals.update(reasons)
        if not reasons:
            faults[name] = text
    objects = list(dumps.glob(f"*.{chip}.hsaco"))
    faults |= {
        file.name: "it has no kernel" for file in objects if b".kd\0" not in file.read_bytes()
    }
    if not objects:
        faults[chip] = "nothing was compiled"
    print(f"{chip}: {len(objects)} code objects, {len(faults)} faults, refused: {dict(refusals)}")
    return faults


def main() -> None:
    chips, *program = sys.argv[1:]
    faults: dict[str, str] = {}
    with tempfile.TemporaryDirectory() as folder:
        status = dump_kernels(program, chips.split(","), Path(folder))
        for chip in chips.split(","):
            faults |= faults_for(chip, Path(folder))
    for name, message in faults.items():
        print(f"\n{name}: {message}")
    assert status == 0, f"the program ended with {status}"
    assert not faults


if __name__ == "__main__":
    main()

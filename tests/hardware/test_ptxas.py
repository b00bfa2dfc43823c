"""usage: test_ptxas.py MAIN_KERNELS STAND_IN_DRIVER PTXAS OLD_PTXAS

The library's main kernels, as the cuda device chooses them for each generation of GPU, assemble
and spill little. Its other families assemble.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from installed import require_installed

MOST_SPILLED_BYTES = 128


class System(NamedTuple):
    capability: int
    shared_kilobytes: int
    is_old: bool = False  # driver 470


SYSTEMS = [
    System(70, 96),
    System(75, 64),
    System(80, 163, is_old=True),
    System(86, 99),
    System(89, 99),
    System(90, 227),
    System(100, 227),
    System(120, 99),
]


def spilled_bytes(ptxas: str, module: Path, capability: int) -> int:
    is_specific = "\n.target sm_90a" in module.read_text()
    gpu = f"sm_{capability}" + ("a" if is_specific else "")
    command = [ptxas, "--verbose", "--gpu-name", gpu, "--output-file", os.devnull, str(module)]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, f"{module.name} for {gpu}: {run.stderr}"
    return sum(map(int, re.findall(r"(\d+) bytes spill stores", run.stderr)))


def spills_on(system: System, command: list[str], driver: str, ptxas: str) -> dict[str, int]:
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "LD_PRELOAD": driver,
            "STAND_IN_CAPABILITY": str(system.capability),
            "STAND_IN_SHARED_KB": str(system.shared_kilobytes),
            "STAND_IN_CUDA": "11040" if system.is_old else "12090",
            "STAND_IN_PTX": "74" if system.is_old else "88",
            "CUBIST_DEVICE": "cuda",
            "CUBIST_DUMP": folder,
        }
        subprocess.run(command, env=os.environ | settings, check=True)
        modules = sorted(Path(folder).glob("*.ptx"))
        assert len(modules) >= 15
        return {module.stem: spilled_bytes(ptxas, module, system.capability) for module in modules}


def main() -> None:
    program, driver, ptxas, old_ptxas = sys.argv[1:]
    require_installed(ptxas, old_ptxas)
    excesses = []
    for system in SYSTEMS:
        assembler = old_ptxas if system.is_old else ptxas
        spills = spills_on(system, [program], driver, assembler)
        print(system, {name: count for name, count in spills.items() if count}, flush=True)
        excesses += [(system, name) for name in spills if spills[name] > MOST_SPILLED_BYTES]
        spills_on(system, [program, "others"], driver, assembler)
    assert not excesses, excesses


if __name__ == "__main__":
    main()

"""usage: test_radv.py MESA_FOLDER CHIP MAIN_KERNELS [TEST_PROGRAM...]

AMD's Vulkan driver compiles the kernels for a chip that is not there. Nothing is executed, so
a test's own verdict counts for nothing: only a crash or a refusal to compile is a fault.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from installed import require_installed

Settings = dict[str, str]

MOST_SPILLED_REGISTERS = 48
EXPECTED_TARGETS = {
    "polaris10": "planes of 64, without matrices",
    "navi31": "planes of 32, with matrices",
}
COMPILER_FAULT = re.compile(r"^.*(?:vulkan cannot|this is a bug in Cubist|ACO ERROR).*$", re.M)


def run(command: list[str], settings: Settings) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        env=os.environ | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )


def check_spills(program: str, chip: str, settings: Settings) -> None:
    result = run([program], settings | {"RADV_DEBUG": "shaderstats"})
    assert result.returncode == 0, result.stdout
    assert EXPECTED_TARGETS[chip] in result.stdout
    spills = re.findall(r"Spilled VGPRs: (\d+).*?cubist: compiled (\w+)", result.stdout, re.S)
    print("Spilled registers:", [(name, count) for count, name in spills if count != "0"])
    assert len(spills) >= 15
    assert max(int(count) for count, _ in spills) <= MOST_SPILLED_REGISTERS


def check_compiles(program: str, settings: Settings) -> None:
    result = run([program, "--gtest_filter=vulkan*", "--gtest_output="], settings)
    compiled = result.stdout.count("cubist: compiled")
    print(f"{Path(program).name}: {compiled} kernels", flush=True)
    assert result.returncode in (0, 1), (
        f"it ended with {result.returncode}: {result.stdout[-3000:]}"
    )
    assert not COMPILER_FAULT.findall(result.stdout), COMPILER_FAULT.findall(result.stdout)
    assert compiled >= 100


def main() -> None:
    mesa, chip, main_kernels, *programs = sys.argv[1:]
    require_installed(f"{mesa}/installed.txt")
    (shim,) = Path(mesa).glob("usr/lib/*/libamdgpu_noop_drm_shim.so")
    settings = {
        "AMDGPU_GPU_ID": chip,
        "LD_PRELOAD": str(shim),
        "LD_LIBRARY_PATH": str(shim.parent),
        "MESA_SHADER_CACHE_DISABLE": "true",
        "VK_ICD_FILENAMES": f"{mesa}/usr/share/vulkan/icd.d/radeon_icd.json",
        "CUBIST_DEVICE": "vulkan",
        # The probe would read only zeros. Before RDNA 2 it finds that fma is split.
        "CUBIST_DRIVER_BEHAVIOUR": "all,-exact_division" + ",-fused_fma" * (chip == "polaris10"),
        "CUBIST_LOG": "info",
        "CUBIST_TUNE": "off",
    }
    check_spills(main_kernels, chip, settings)
    others = run([main_kernels, "others"], settings)
    assert others.returncode == 0, others.stdout
    for program in programs:
        check_compiles(program, settings)


if __name__ == "__main__":
    main()

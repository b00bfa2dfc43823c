"""usage: test_amdgpu.py MAIN_KERNELS STAND_IN_RUNTIME

The library's main kernels, as the hip device chooses them for each family of AMD's GPUs, use the
matrix instructions and do not spill. Its other families compile.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

MATRIX_INSTRUCTIONS = {
    "gfx90a": {"v_mfma_f32_16x16x16f16", "v_mfma_i32_16x16x16i8"},
    "gfx942": {"v_mfma_f32_16x16x16_f16", "v_mfma_i32_16x16x32_i8"},
    "gfx950": {"v_mfma_f32_16x16x16_f16", "v_mfma_i32_16x16x32_i8"},
    "gfx1100": {"v_wmma_f32_16x16x16_f16", "v_wmma_i32_16x16x16_iu8"},
    "gfx1201": {"v_wmma_f32_16x16x16_f16", "v_wmma_i32_16x16x16_iu8"},
}
# The products of F16 and of I8, two prefills, decoding, and the convolution.
KERNELS_WITH_PRODUCTS = 6


def assembly_for(chip: str, command: list[str], runtime: str) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "LD_PRELOAD": runtime,
            "STAND_IN_CHIP": chip,
            "CUBIST_DEVICE": "hip",
            "CUBIST_DRIVER_BEHAVIOUR": "all",  # nothing runs, so no self-test could pass
            "CUBIST_DUMP": folder,
        }
        subprocess.run(command, env=os.environ | settings, check=True)
        kernels = {file.stem: file.read_text() for file in sorted(Path(folder).glob("*.s"))}
    assert len(kernels) >= 15
    return kernels


def spilled_registers(assembly: str) -> int:
    """Scalar registers do not count: they go to the lanes of a vector register, not to memory."""
    (count,) = re.findall(r"\.vgpr_spill_count: (\d+)", assembly)
    return int(count)


def main() -> None:
    program, runtime = sys.argv[1:]
    faults = []
    for chip, expected in MATRIX_INSTRUCTIONS.items():
        kernels = assembly_for(chip, [program], runtime)
        used = [set(re.findall(r"\bv_(?:mfma|wmma)\w+", text)) for text in kernels.values()]
        if set().union(*used) != expected or sum(map(bool, used)) != KERNELS_WITH_PRODUCTS:
            faults.append(f"{chip}: {dict(zip(kernels, used, strict=True))}")
        for name, text in kernels.items():
            if count := spilled_registers(text):
                faults.append(f"{chip}: {name} spills {count} registers")
        assembly_for(chip, [program, "others"], runtime)
    assert not faults, "\n".join(faults)


if __name__ == "__main__":
    main()

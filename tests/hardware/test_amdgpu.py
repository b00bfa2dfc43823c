"""usage: test_amdgpu.py MAIN_KERNELS STAND_IN_RUNTIME

The library's main kernels, as the hip device chooses them for each family of AMD's GPUs, use the
matrix instructions and do not spill. Its other families compile. For three of the chips, so does
every kernel function that the library launches.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from launch_sites import launched_kernels

MATRIX_INSTRUCTIONS = {
    "gfx90a": {"v_mfma_f32_16x16x16f16", "v_mfma_i32_16x16x16i8"},
    "gfx942": {"v_mfma_f32_16x16x16_f16", "v_mfma_i32_16x16x32_i8"},
    "gfx950": {"v_mfma_f32_16x16x16_f16", "v_mfma_i32_16x16x32_i8"},
    "gfx1100": {"v_wmma_f32_16x16x16_f16", "v_wmma_i32_16x16x16_iu8"},
    "gfx1201": {"v_wmma_f32_16x16x16_f16", "v_wmma_i32_16x16x16_iu8"},
}
# The products of F16 and of I8, two prefills, decoding, and the convolution.
KERNELS_WITH_PRODUCTS = 6

CHIPS_WITH_EVERY_KERNEL = ("gfx942", "gfx1100", "gfx1201")
NEVER_CHOSEN = {
    # Hopper's instructions.
    "attention_warpgroups",
    "matmul_doubles",
    "matmul_warpgroups",
    # It relies on the layout of NVIDIA's matrices.
    "matmul_quantized_planes",
    # For a CPU.
    "count_run",
    "map_lines",
    "reduce_segments_serially",
    "scatter_run",
    # For a tensor that is larger than a binding, of which HIP has none.
    "finish_totals",
}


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


def gaps_in(assemblies: list[tuple[str, str]]) -> list[str]:
    """Where the kernels that were compiled differ from those that the library can launch."""
    kernels = launched_kernels()
    gaps = [f"{name} is never launched" for name in NEVER_CHOSEN - {k.function for k in kernels}]
    for kernel in kernels:
        is_compiled = any(kernel.has_made(stem, text) for stem, text in assemblies)
        if kernel.function in NEVER_CHOSEN and is_compiled:
            gaps.append(f"{kernel.function} is chosen after all")
        if kernel.function not in NEVER_CHOSEN and not is_compiled:
            gaps.append(f"main_kernels.cpp does not reach {kernel.function} of {kernel.file}")
    print(f"{len(assemblies)} kernels, from {len(kernels) - len(NEVER_CHOSEN)} functions")
    return gaps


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
        others = assembly_for(chip, [program, "others"], runtime)
        if chip in CHIPS_WITH_EVERY_KERNEL:
            rest = assembly_for(chip, [program, "rest"], runtime)
            gaps = gaps_in([*kernels.items(), *others.items(), *rest.items()])
            faults += [f"{chip}: {gap}" for gap in gaps]
    assert not faults, "\n".join(faults)


if __name__ == "__main__":
    main()

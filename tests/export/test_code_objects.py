"""usage: test_code_objects.py CHIPS PROGRAM [GOOGLETEST OPTIONS]

Runs a test program. Each kernel that it launches is compiled, assembled and linked for each of
AMD's chips, which have commas between them.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path


def main() -> None:
    chips, *program = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        settings = {"CUBIST_DUMP": folder, "CUBIST_DUMP_TARGET": chips}
        subprocess.run(program, env=os.environ | settings, check=True)
        for chip in chips.split(","):
            objects, refusals, faults = (
                list(Path(folder).glob(f"*.{chip}.{kind}"))
                for kind in ("hsaco", "refused.txt", "failed.txt")
            )
            for file in refusals + faults:
                print(f"{file.name}: {file.read_text(errors='replace')}")
            print(f"{chip}: {len(objects)} code objects, {len(faults)} faults")
            assert not faults
            assert len(objects) > 10 * len(refusals), "nearly all kernels must compile"
            assert all(b".kd\0" in file.read_bytes() for file in objects), "one has no kernel"


if __name__ == "__main__":
    main()

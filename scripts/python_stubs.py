"""Fails if `_native.pyi` is not what the module has, or with CUBIST_RENEW_PAGES=1 renews it.

The stubs are in the repository so that mypy needs no build.
"""

import os
import sys
from pathlib import Path

from nanobind.stubgen import StubGen

from cubist import _native


def main() -> None:
    generator = StubGen(_native, include_private=True, include_docstrings=True)
    generator.put(_native)
    stubs = f"# Written by scripts/python_stubs.py.\n# mypy: ignore-errors\n{generator.get()}"
    file = Path(__file__).parents[1] / "python/cubist/_native.pyi"
    if os.environ.get("CUBIST_RENEW_PAGES") == "1":
        file.write_text(stubs)
    elif file.read_text() != stubs:
        sys.exit("the stubs are out of date: run this test with CUBIST_RENEW_PAGES=1")


if __name__ == "__main__":
    main()

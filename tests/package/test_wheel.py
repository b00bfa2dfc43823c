"""The wheel, installed into clean environments outside the checkout, runs `tests/python`.

usage: test_wheel.py [-v] PYTHON PYTORCH_PYTHON, where the first has the tools that build it.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["CUBIST_BUILD"])
PYTHON, PYTORCH_PYTHON = (each for each in sys.argv[1:] if not each.startswith("-"))


def pinned(*names: str) -> list[str]:
    listed = (ROOT / "dependencies.txt").read_text()
    return re.findall(rf"^pypi +python +((?:{'|'.join(names)})==\S+)", listed, re.MULTILINE)


class Wheel(unittest.TestCase):
    folder: Path
    wheel: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        subprocess.run([ROOT / "scripts/wheel.sh", BUILD, PYTHON, cls.folder], check=True)
        (cls.wheel,) = cls.folder.glob("*.whl")

    def installed(self, python: str, name: str, *options: str) -> Path:
        subprocess.run([python, "-m", "venv", *options, self.folder / name], check=True)
        own = self.folder / name / "bin/python"
        for_examples = () if options else ("numpy", "huggingface_hub", "safetensors", "tokenizers")
        packages = pinned("nanobind-backend", "pytest", *for_examples)
        install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([own, *install, self.wheel, *packages], check=True)
        return own

    def pytest(self, python: Path, report: str, *arguments: str | Path) -> None:
        results = f"--junit-xml={BUILD}/results/test-{report}.xml"
        options = ["-q", "-p", "no:cacheprovider", results]
        command = [python, "-B", "-m", "pytest", *options, *arguments]
        self.assertEqual(subprocess.run(command, cwd=self.folder).returncode, 0)

    def test_it_is_small_and_serves_every_python(self) -> None:
        self.assertRegex(self.wheel.name, r"^cubist-[\d.]+-cp310-abi3-manylinux_2_34_")
        self.assertIn(os.environ["CUBIST_VERSION"], self.wheel.name)
        self.assertLess(self.wheel.stat().st_size, 30_000_000)

    def test_with_numpy(self) -> None:
        tests = ROOT / "tests/python"
        python = self.installed(PYTHON, "numpy")
        self.pytest(python, "package-wheel", tests, f"--ignore={tests}/test_pytorch.py")

    @unittest.skipUnless(Path(PYTORCH_PYTHON).exists(), "PyTorch is not installed")
    def test_with_pytorch(self) -> None:
        python = self.installed(PYTORCH_PYTHON, "pytorch", "--system-site-packages")
        self.pytest(python, "package-wheel-pytorch", ROOT / "tests/python/test_pytorch.py")


if __name__ == "__main__":
    unittest.main(argv=[each for each in sys.argv if each not in (PYTHON, PYTORCH_PYTHON)])

"""What these tests share: the build's facts, and a folder in which to run programs."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent.parent
BUILD = Path(os.environ["CUBIST_BUILD"])
VERSION = os.environ["CUBIST_VERSION"]
HAS_COLLECTIVES = (BUILD / "cubist-collectives.pc").exists()
Settings = dict[str, str | Path]


def build_setting(name: str) -> str:
    found = re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)
    return found[1] if found else ""


HAS_WGPU = Path(build_setting("CUBIST_WGPU_LIBRARY")).is_file()
LIBRARIES = build_setting("CMAKE_INSTALL_LIBDIR")


def environment(settings: Settings) -> dict[str, str]:
    """Nothing of the caller's points a program to a library, a device or a cache."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("CUBIST_") and name != "LD_LIBRARY_PATH"
    }
    return kept | {"CUBIST_CACHE": "off"} | {name: str(value) for name, value in settings.items()}


class ScratchTest(unittest.TestCase):
    folder: Path
    maxDiff = None

    @classmethod
    def setUpClass(cls) -> None:
        folder = cls.enterClassContext(tempfile.TemporaryDirectory(prefix="cubist-test-"))
        cls.folder = Path(folder).resolve()

    @classmethod
    def run_program(
        cls, *command: str | Path, status: int = 0, env: Settings | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Fails the test unless the program ends with that status."""
        result = subprocess.run(
            command,
            cwd=cls.folder,
            env=environment(env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
        )
        if result.returncode != status:
            output = result.stdout[-3000:] + result.stderr[-3000:]
            raise AssertionError(f"{command} gave {result.returncode}, not {status}:\n{output}")
        return result

    @classmethod
    def build_user(cls, prefix: Path, compiler: str) -> Path:
        """Builds a copy of the project in installed/, and gives its build folder."""
        project = cls.folder / f"user-{compiler}"
        cls.run_program("cp", "--recursive", HERE, project)
        cls.run_program(
            "cmake", "-G", "Ninja", "-S", project / "installed", "-B", project / "build",
            f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_COMPILER={compiler}",
            "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror", "-DCMAKE_NO_SYSTEM_FROM_IMPORTED=ON",
            "-DCMAKE_DISABLE_FIND_PACKAGE_LLVM=ON", "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON",
        )  # fmt: skip
        cls.run_program("ninja", "-j1", "-C", project / "build")
        return project / "build"

    @classmethod
    def make_packages(cls, generator: str) -> None:
        config = BUILD / "CPackConfig.cmake"
        cls.run_program("cpack", "--config", config, "-G", generator, "-B", cls.folder)

"""Configuring Cubist from source: inside another project, and with the wrong MLIR."""

import json
import shlex
import unittest
from pathlib import Path

from scratch import HERE, SOURCE, ScratchTest, build_setting


class InsideAnotherProject(ScratchTest):
    """Building would take minutes, so these read the plan."""

    build: Path

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.build = cls.folder / "build"
        cls.run_program(
            "cmake", "-G", "Ninja", "-S", HERE / "fetched", "-B", cls.build,
            "-DREPOSITORY=unused", "-DTAG=unused", f"-DFETCHCONTENT_SOURCE_DIR_CUBIST={SOURCE}",
            f"-DMLIR_DIR={build_setting('MLIR_DIR')}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        )  # fmt: skip

    def test_only_the_library_is_built(self) -> None:
        plan = self.run_program("ninja", "-C", self.build, "-t", "commands").stdout
        self.assertIn("libcubist.so", plan)
        for folder in ("tests/support", "examples", "bench", "tools", "src/collectives"):
            self.assertFalse(f"{SOURCE}/{folder}/" in plan, f"{folder} is built")

    def test_the_parents_flags_gain_only_the_headers_and_the_standard(self) -> None:
        entries = json.loads((self.build / "compile_commands.json").read_text())
        (main,) = (entry for entry in entries if Path(entry["file"]) == HERE / "main.cpp")
        flags = [word for word in shlex.split(main["command"]) if word.startswith("-")]
        self.assertEqual(flags, [f"-I{SOURCE}/include", "-std=gnu++20", "-o", "-c"])
        self.assertIn("CMAKE_BUILD_TYPE:STRING=\n", (self.build / "CMakeCache.txt").read_text())

    def test_the_parent_tests_installs_and_packs_nothing_of_ours(self) -> None:
        tests = self.run_program("ctest", "--test-dir", self.build, "--show-only").stdout
        self.assertIn("Total Tests: 0", tests)
        self.run_program("cmake", "--install", self.build, "--prefix", "prefix")
        self.assertFalse((self.folder / "prefix").exists())
        self.assertFalse((self.build / "CPackConfig.cmake").exists())


class WithTheWrongMlir(ScratchTest):
    def refusal(self, name: str, config: str) -> str:
        mlir = self.folder / name
        mlir.mkdir()
        (mlir / "MLIRConfig.cmake").write_text(config)
        command = ("cmake", "-G", "Ninja", "-S", SOURCE, "-B", "build", f"-DMLIR_DIR={mlir}")
        message = " ".join(self.run_program(*command, status=1).stderr.split())
        self.assertRegex(message, "Set MLIR_DIR .* binary package")
        return message

    def test_another_version(self) -> None:
        config = "set(LLVM_VERSION 21.1.0)\nset(LLVM_VERSION_MAJOR 21)"
        self.assertIn("finds MLIR 21.1.0", self.refusal("old", config))

    def test_without_nvptx(self) -> None:
        config = "set(LLVM_VERSION_MAJOR 22)\nset(LLVM_TARGETS_TO_BUILD X86)"
        self.assertIn("lacks the NVPTX target", self.refusal("small", config))


if __name__ == "__main__":
    unittest.main()

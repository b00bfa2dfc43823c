"""`cmake --install`, here without the optional component, and with the prefix moved afterwards."""

import json
import re
import unittest
from pathlib import Path

from scratch import BUILD, HAS_WGPU, HERE, LIBRARIES, ScratchTest


class Installed(ScratchTest):
    prefix: Path

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        first = cls.folder / "first"
        cls.run_program("cmake", "--install", BUILD, "--prefix", first, "--component", "core")
        cls.prefix = first.rename(cls.folder / "second")

    def test_a_project_built_with_clang(self) -> None:
        user = self.build_user(self.prefix, "clang++-22")
        self.assertEqual(self.run_program(user / "user").stdout, "7\n")
        self.assertFalse((user / "rank").exists())

    def test_a_component_that_is_not_there_is_named(self) -> None:
        result = self.run_program(
            "cmake", "-G", "Ninja", "-S", HERE / "installed", "-B", "with-collectives",
            f"-DCMAKE_PREFIX_PATH={self.prefix}", "-DCOMPONENTS=collectives", status=1,
        )  # fmt: skip
        self.assertIn("has no component collectives", result.stderr)

    def test_the_lint_names_each_breach_and_nothing_else(self) -> None:
        self.run_program(
            "cmake", "-G", "Ninja", "-S", HERE / "linted", "-B", "linted",
            f"-DCMAKE_PREFIX_PATH={self.prefix}",
        )  # fmt: skip
        self.run_program("ninja", "-C", "linted", "clean_kernel")
        said = self.run_program("ninja", "-C", "linted", "breaches", status=1).stdout
        found = {
            int(line): text
            for line, text in re.findall(r"breaches.cpp:(\d+):\d+: error: (.*)", said)
        }
        lines = (HERE / "linted/breaches.cpp").read_text().splitlines()
        wanted = {
            number: line.split("// Found: ")[1]
            for number, line in enumerate(lines, 1)
            if "// Found: " in line
        }
        self.assertEqual(sorted(found), sorted(wanted), said)
        for number, phrase in wanted.items():
            self.assertIn(phrase, found[number])

    @unittest.skipUnless(HAS_WGPU, "built without webgpu")
    def test_without_its_wgpu_native_only_the_library_path_is_searched(self) -> None:
        own = self.prefix / LIBRARIES / "cubist"
        elsewhere = own.rename(self.folder / "elsewhere")
        self.addCleanup(elsewhere.rename, own)
        command = (self.prefix / "bin/cubist", "devices", "webgpu", "--json")
        self.assertIn("fix: use the binary package", self.run_program(*command, status=1).stderr)
        found = self.run_program(*command, env={"LD_LIBRARY_PATH": elsewhere})
        self.assertEqual(json.loads(found.stdout)["devices"][0]["backend"], "webgpu")


if __name__ == "__main__":
    unittest.main()

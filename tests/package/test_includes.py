"""The include lint, on a small tree that each test spoils in one way."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "check_includes.py"
PAGE = """# Architecture

## Folders

| Folder | One job | May use |
| --- | --- | --- |
| `include/cubist/` | The public API | The standard library |
| `src/base/` | What `hal` and the rest share | |
| `src/compiler/ir/` | The IR | `base` |
| `src/devices/*/` | A driver | `base`, `compiler/ir`; Vulkan |
| `src/kernels/{map,scan}/` | The library | `kernels/*` |

## Another section

| `src/other/` | Not a row of that table | `base` |
"""
TREE = {
    "docs/architecture.md": PAGE,
    "include/cubist/type.hpp": "#include <cstdint>",
    "src/CMakeLists.txt": "include(options.cmake)",
    "src/base/bytes.hpp": '#include "cubist/type.hpp"',
    "src/compiler/ir/ops.hpp": '#include "base/bytes.hpp"\n#include <mlir/IR/Value.h>',
    "src/devices/cpu/device.hpp": '#include "compiler/ir/ops.hpp"',
    "src/devices/vulkan/device.cpp": "#include <vulkan/vulkan.h>",
    "src/kernels/map/map.hpp": "",
    "src/kernels/scan/scan.hpp": '#include "map/map.hpp"',
}


class Includes(unittest.TestCase):
    def lint(self, changes: dict[str, str]) -> list[str]:
        with tempfile.TemporaryDirectory() as root:
            for name, text in (TREE | changes).items():
                Path(root, name).parent.mkdir(parents=True, exist_ok=True)
                Path(root, name).write_text(text)
            run = subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True)
        self.assertEqual((run.returncode, run.stderr), (1 if run.stdout else 0, ""))
        return run.stdout.splitlines()

    def expect_error(self, changes: dict[str, str], *phrases: str) -> None:
        errors = self.lint(changes)
        self.assertEqual(len(errors), 1, errors)
        for phrase in phrases:
            self.assertIn(phrase, errors[0])

    def test_a_tree_that_follows_the_table_passes(self) -> None:
        self.assertEqual(self.lint({}), [])

    def test_an_include_that_the_table_does_not_allow(self) -> None:
        for name in '"devices/cpu/device.hpp"', "<devices/cpu/device.hpp>", '"../cpu/device.hpp"':
            with self.subTest(name):
                self.expect_error(
                    {"src/devices/vulkan/queue.cpp": f"\n#  include {name}"},
                    "src/devices/vulkan/queue.cpp:2: ",
                    "may not use src/devices/cpu/",
                )

    def test_a_public_header_that_includes_a_private_one(self) -> None:
        self.expect_error(
            {"include/cubist/leak.hpp": '#include "base/bytes.hpp"'},
            "include/cubist/ may not use src/base/",
        )

    def test_a_folder_that_the_table_lacks(self) -> None:
        for folder in "src/other", "src/devices/cpu/passes":
            with self.subTest(folder):
                self.expect_error({f"{folder}/new.cpp": ""}, f"no row for {folder}/")

    def test_a_folder_that_is_gone(self) -> None:
        page = PAGE.replace("{map,scan}", "{map,scan,sort}")
        self.expect_error({"docs/architecture.md": page}, "src/kernels/sort/, which has no sources")

    def test_a_cycle_in_the_table(self) -> None:
        page = PAGE.replace("share | |", "share | `compiler/ir` |")
        self.expect_error({"docs/architecture.md": page}, "allows a cycle", "src/compiler/ir")

    def test_a_cycle_through_a_cpp_file(self) -> None:
        errors = self.lint({"src/kernels/map/map.cpp": '#include "kernels/scan/scan.hpp"'})
        self.assertIn("folders include each other in a cycle", errors[0])
        self.assertCountEqual(
            errors[1:],
            [
                "  src/kernels/map/map.cpp:1 includes kernels/scan/scan.hpp",
                "  src/kernels/scan/scan.hpp:1 includes map/map.hpp",
            ],
        )

    def test_a_folder_of_40_files(self) -> None:
        for folder in "src/base", "include/cubist":
            with self.subTest(folder):
                more = {f"{folder}/{k}.hpp": "" for k in range(38)}
                self.assertEqual(self.lint(more), [])
                self.expect_error(more | {f"{folder}/last.cpp": ""}, f"{folder}/ has 40 files")

    def test_a_drivers_header_in_a_compiler(self) -> None:
        for name in "vulkan/vulkan_core.h", "webgpu/wgpu.h", "wgpu.h", "cuda.h", "cuda_runtime.h":
            with self.subTest(name):
                self.expect_error(
                    {"src/compiler/ir/ops.cpp": f"#include <{name}>"}, f"a driver's {name}"
                )


if __name__ == "__main__":
    unittest.main()

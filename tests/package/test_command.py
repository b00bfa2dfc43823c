"""The cubist command."""

import contextlib
import json
import os
import pty
import re
import sqlite3
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from scratch import BUILD, HAS_WGPU, VERSION, ScratchTest, Settings, environment

CUBIST = BUILD / "bin/cubist"
OLD_LAVAPIPE = Path("/usr/share/vulkan/icd.d/lvp_icd.x86_64.json")
SUBCOMMANDS = (
    "devices", "roofline", "selftest",
    "cache", "cache info", "cache clear", "cache export", "cache import",
)  # fmt: skip


class CommandTest(ScratchTest):
    def text(self, *arguments: str | Path, env: Settings | None = None) -> str:
        result = self.run_program(CUBIST, *arguments, env=env)
        self.assertEqual(result.stderr, "")
        return result.stdout

    def json(self, *arguments: str | Path, env: Settings | None = None) -> dict[str, Any]:
        return dict(json.loads(self.text(*arguments, "--json", env=env).encode()))

    def error(self, *arguments: str | Path, status: int, env: Settings | None = None) -> str:
        result = self.run_program(CUBIST, *arguments, status=status, env=env)
        self.assertEqual(result.stdout, "")
        return result.stderr


class SelfTest(CommandTest):
    def test_a_good_device_passes_every_part(self) -> None:
        report = self.json("selftest", "cpu", "--seed", "7")
        self.assertEqual((report["passed"], report["seed"]), (True, 7))
        self.assertIn("LLVM", report["driver"])
        self.assertEqual(
            " ".join(report["parts"]),
            "basics arithmetic math planes barriers atomics matrices library",
        )
        for part in report["parts"].values():
            self.assertTrue(part["passed"] > 0 and part["failed"] == 0, part)

    @unittest.skipUnless(OLD_LAVAPIPE.exists(), "Debian's lavapipe is not installed")
    def test_a_driver_that_splits_fma_unnoticed_fails_with_a_reproducer(self) -> None:
        trusting: Settings = {
            "VK_ICD_FILENAMES": str(OLD_LAVAPIPE),
            "CUBIST_DRIVER_BEHAVIOUR": "all",
        }
        result = self.run_program(CUBIST, "selftest", "vulkan", status=3, env=trusting)
        self.assertRegex(result.stdout, r"driver +llvmpipe Mesa 22")
        self.assertRegex(result.stdout, r"math +\d+ passed, \d+ FAILED")
        self.assertRegex(result.stdout, r"(?s)\nFAILED: .* on vulkan:0, and .* on check")

    def test_check_is_not_compared_with_itself(self) -> None:
        self.assertIn("name another", self.error("selftest", "check", status=2))


class Conventions(CommandTest):
    def test_version(self) -> None:
        self.assertEqual(self.text("--version"), f"cubist {VERSION}\n")
        self.assertEqual(self.json("--version"), {"version": VERSION})

    def test_each_subcommand_has_its_own_help(self) -> None:
        self.assertRegex(self.text("--help"), r"(?s)devices.*roofline.*cache")
        for subcommand in SUBCOMMANDS:
            text = self.text(*subcommand.split(), "--help")
            self.assertRegex(text, rf"(?s)Usage: cubist {subcommand} .*--json")

    def test_json_may_come_anywhere(self) -> None:
        expected = self.json("cache", "info", "--cache", "absent")
        for start in (("--json", "cache"), ("cache", "--json")):
            self.assertEqual(json.loads(self.text(*start, "info", "--cache", "absent")), expected)

    def test_words_are_read_in_any_case(self) -> None:
        typed = self.text("Devices", " CPU\r", "--JSON")
        self.assertEqual(typed, self.text("devices", "cpu", "--json"))
        self.assertIn("cache is off", self.error("cache", "info", "--cache", "OFF", status=1))

    def test_misuse_is_status_2(self) -> None:
        for arguments, hint in {
            "": "Usage: cubist",
            "cache": "export",
            "fly": "fly",
            "devices --fast": "--fast",
            "devices gpu": "must be one of: cuda",
            "roofline cpu gpu --json": "must be one of: cuda",
            "cache export": "FILE",
            "cache import a b": "b",
            "cache info clear": "clear",
            "cache clear --cache": "--cache",
        }.items():
            with self.subTest(arguments):
                self.assertIn(hint, self.error(*arguments.split(), status=2))
        self.assertIn("empty", self.error("cache", "clear", "--cache", "", status=2))
        self.assertIn("CUBIST_LOG", self.error("devices", status=2, env={"CUBIST_LOG": "loud"}))
        limit: Settings = {"CUBIST_CACHE": "absent", "CUBIST_CACHE_LIMIT": "big"}
        for action in ("info", "clear", "export bundle", "import bundle"):
            self.assertIn("_LIMIT", self.error("cache", *action.split(), status=2, env=limit))
            error = self.error("cache", *action.split(), "--cache", CUBIST, status=2)
            self.assertIn("is not a folder", error)

    def test_output_that_is_lost_is_a_failure(self) -> None:
        result = self.run_program("sh", "-c", '"$0" devices cpu >/dev/full', CUBIST, status=1)
        self.assertIn("cannot write the output", result.stderr)

    def test_progress_goes_to_a_terminal_and_is_erased(self) -> None:
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        command = [str(CUBIST), "devices", "cpu", "--json"]
        output = subprocess.check_output(command, stderr=terminal, env=environment({}))
        self.assertEqual(json.loads(output)["devices"][0]["name"], "cpu")
        os.set_blocking(screen, False)
        self.assertTrue(os.read(screen, 4096).endswith(b"Opening cpu... \r\x1b[K"))


class Devices(CommandTest):
    def listed(self, env: Settings) -> dict[str, Any]:
        return {device["name"]: device for device in self.json("devices", env=env)["devices"]}

    def with_library(self, name: str, *, loads: bool) -> Settings:
        """Hides a driver's library behind one with no functions, or behind an empty file."""
        library = Path(tempfile.mkdtemp(dir=self.folder)) / name
        library.touch()
        if loads:
            self.run_program("cc", "-shared", "-x", "c", "/dev/null", "-o", library)
        return {"LD_LIBRARY_PATH": library.parent}

    def test_every_backend_is_listed_and_one_device_is_the_default(self) -> None:
        devices = self.listed({"CUBIST_DEVICE": "check"})
        backends = {name.partition(":")[0] for name in devices}
        self.assertEqual(backends, {"cuda", "vulkan", "webgpu", "cpu", "hip", "check"})
        self.assertEqual([name for name in devices if devices[name]["default"]], ["check"])
        self.assertEqual(len(re.findall(r"\(default\)\n", self.text("devices"))), 1)

    def test_the_properties_are_the_devices_own(self) -> None:
        (cpu,) = self.json("devices", "cpu", env={"CUBIST_PLANE_SIZE": "4"})["devices"]
        self.assertEqual((cpu["plane_size"], cpu["is_gpu"]), (4, False))
        self.assertEqual(cpu["multiprocessors"], len(os.sched_getaffinity(0)))
        self.assertEqual((cpu["supports"]["int64"], cpu["supports"]["inline_ptx"]), (True, False))
        self.assertEqual(
            (cpu["features"]["fused_fma"], cpu["features"]["async_copy"]), (True, False)
        )
        self.assertEqual(set(cpu["guarantees"].values()), {True})
        text = self.text("devices", "cpu")
        self.assertRegex(text, r"\n  supported +int64 ")
        self.assertLessEqual({*cpu["features"], *cpu["supports"]}, {*text.split()})

    def test_an_absent_device_has_its_reason_and_its_fix(self) -> None:
        no_driver: Settings = {"VK_ICD_FILENAMES": "none.json", "VK_DRIVER_FILES": "none.json"}
        cases = [
            ("cuda", self.with_library("libcuda.so.1", loads=False), "not installed", "install NV"),
            ("cuda", self.with_library("libcuda.so.1", loads=True), "too old", "update NVIDIA"),
        ]
        if HAS_WGPU:
            cases += [
                (
                    "vulkan",
                    self.with_library("libvulkan.so.1", loads=False),
                    "loader",
                    "libvulkan1",
                ),
                ("vulkan", no_driver, "no driver", "mesa-vulkan-drivers"),
                ("webgpu", no_driver, "no adapter", "the vulkan device"),
            ]
        for name, settings, reason, fix in cases:
            with self.subTest(name=name, reason=reason):
                device = self.listed(settings)[name]
                self.assertFalse(device["available"])
                self.assertIn(reason, device["reason"])
                self.assertIn(fix, device["fix"])
                for subcommand in ("devices", "roofline"):
                    message = self.error(subcommand, name, status=1, env=settings)
                    self.assertEqual(
                        message, f"cubist: {device['reason']}\n  fix: {device['fix']}\n"
                    )

    def test_the_list_survives_an_absent_default(self) -> None:
        settings = self.with_library("libcuda.so.1", loads=False) | {"CUBIST_DEVICE": "cuda"}
        result = self.run_program(CUBIST, "devices", env=settings)
        self.assertIn("warning: the default device does not open", result.stderr)
        self.assertRegex(result.stdout, r"^cuda: absent\n  reason .*\n  fix +install NVIDIA")


class Roofline(CommandTest):
    def test_figures_are_in_their_units(self) -> None:
        names = ["cpu", "check", *(["vulkan:0", "webgpu:0"] if HAS_WGPU else [])]
        devices = json.loads(self.run_program(CUBIST, "roofline", *names, "--json").stdout)[
            "devices"
        ]
        self.assertEqual([device["name"] for device in devices], names)
        for device in devices:
            with self.subTest(device["name"]):
                launch = device["launch_seconds"]
                self.assertTrue(1e5 < device["bytes_per_second"] < 1e14)
                self.assertTrue(1e5 < device["operations_per_second"]["F32"] < 1e16)
                self.assertTrue(1e-9 < launch["host"] <= launch["queued"] < 1)
                self.assertTrue(1e-9 < launch["round_trip"] < 1)

    def test_the_text_is_of_the_default_device(self) -> None:
        number = r"(\d{3}|\d\d\.\d|\d\.\d\d)"
        self.assertRegex(
            self.text("roofline", env={"CUBIST_DEVICE": "cpu"}),
            rf"(?s)^cpu: .*bandwidth +{number} [MGT]B/s\n  F32 +{number} [MGT]FLOP/s.*"
            rf"launch and sync +{number} [num]s\n$",
        )


class Cache(CommandTest):
    full: Path

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.full = cls.folder / "full"
        cls.run_program(CUBIST, "roofline", "cpu", env={"CUBIST_CACHE": cls.full})

    def export(self, bundle: str) -> int:
        kernels = int(self.json("cache", "export", bundle, "--cache", self.full)["kernels"])
        self.assertGreaterEqual(kernels, 4)
        return kernels

    def test_from_one_cache_to_another_and_away(self) -> None:
        kernels = self.export("all")
        other: Settings = {"CUBIST_CACHE": "other", "CUBIST_CACHE_LIMIT": "1536K"}
        self.assertEqual(self.json("cache", "info", env=other)["kernels"], 0)
        self.assertFalse((self.folder / "other").exists())
        self.assertEqual(
            self.json("cache", "import", "all", env=other),
            {"bundle": "all", "kernels": kernels, "tunings": 0, "stale": 0, "damaged": 0},
        )
        text = self.text("cache", "info", env=other)
        self.assertRegex(text, rf"KiB of at most 1\.5 MiB\n  kernels +{kernels}\n")
        self.assertEqual(self.json("cache", "clear", env=other)["kernels"], 0)
        self.assertEqual(self.json("cache", "info", "--cache", self.full)["kernels"], kernels)

    def test_names_stay_text(self) -> None:
        name = 'a "b\\", {%s}\n\x1b é 立'
        self.assertEqual(self.json("cache", "export", name, "--cache", self.full)["bundle"], name)
        self.assertTrue((self.folder / name).is_file())
        file = self.json("cache", "info", "--cache", name + os.fsdecode(b"\xff"))["file"]
        self.assertEqual(Path(file).parent, self.folder / (name + "\ufffd"))

    def test_damaged_entries_are_counted(self) -> None:
        kernels = self.export("damaged")
        with contextlib.closing(sqlite3.connect(self.folder / "damaged")) as bundle, bundle:
            bundle.execute("UPDATE entries SET value = 'x' WHERE rowid = 1")
        text = self.text("cache", "import", "damaged", "--cache", "partial")
        self.assertRegex(text, rf"(?s)kernels +{kernels - 1}\n.*damaged, left out +1\n")

    def test_a_damaged_cache_can_be_cleared(self) -> None:
        settings: Settings = {"CUBIST_CACHE": "broken"}
        file = Path(self.json("cache", "info", env=settings)["file"])
        file.parent.mkdir()
        file.write_text("not a database " * 100)
        self.assertIn(str(file), self.error("cache", "info", status=1, env=settings))
        self.assertEqual(self.text("cache", "clear", env=settings), f"Cleared {file}\n")
        self.assertEqual(self.json("cache", "info", env=settings)["kernels"], 0)

    def test_a_failure_is_status_1_and_loses_nothing(self) -> None:
        notes = self.folder / "notes.txt"
        notes.write_text("precious")
        for action, file in (
            ("export", "notes.txt"), ("import", "notes.txt"), ("import", "absent"),
            ("export", "absent/bundle"),
        ):  # fmt: skip
            self.assertIn(file, self.error("cache", action, file, "--cache", self.full, status=1))
        self.assertEqual(notes.read_text(), "precious")
        self.assertIn("cache is off", self.error("cache", "info", "--json", status=1))


if __name__ == "__main__":
    unittest.main()

"""The tarball, unpacked far from where it was made, is all that a user's project needs."""

import json
import re
import shlex
import unittest
from pathlib import Path

from scratch import (
    BUILD,
    HAS_COLLECTIVES,
    HAS_WGPU,
    HERE,
    LIBRARIES,
    SOURCE,
    VERSION,
    ScratchTest,
    Settings,
    build_setting,
)


class Tarball(ScratchTest):
    prefix: Path
    libraries: Path
    user: Path

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.make_packages("TGZ")
        (archive,) = cls.folder.glob("*.tar.gz")
        cls.run_program("tar", "xf", archive)
        unpacked = cls.folder / archive.name.removesuffix(".tar.gz")
        cls.prefix = unpacked.rename(cls.folder / "moved prefix")
        cls.libraries = cls.prefix / LIBRARIES
        cls.user = cls.build_user(cls.prefix, "g++")

    def loaded_libraries(self, device: str) -> set[Path]:
        result = self.run_program(
            self.user / "user", env={"CUBIST_DEVICE": device, "LD_DEBUG": "files"}
        )
        self.assertEqual(result.stdout, "7\n")
        return {Path(path).resolve() for path in re.findall("calling init: (.+)", result.stderr)}

    def test_a_kernel_runs_on_what_it_has_and_what_every_system_has(self) -> None:
        outside = {
            path.name.partition(".so")[0]
            for path in self.loaded_libraries("cpu")
            if not path.is_relative_to(self.folder)
        }
        everywhere = {"ld-linux-x86-64", "libc", "libm", "libgcc_s", "libstdc++", "libz", "libzstd"}
        # oneTBB takes these where it finds them, and does without.
        optional = {"libtbbmalloc", "libtbbbind_2_5", "libhwloc", "libudev"}
        self.assertIn("libc", outside)
        self.assertEqual(outside - everywhere - optional, set())

    def test_it_needs_no_runtime_newer_than_ubuntu_22_04s(self) -> None:
        newest = {"GLIBC": (2, 34), "GLIBCXX": (3, 4, 29), "CXXABI": (1, 3, 13), "GCC": (7, 0, 0)}
        programs = [self.prefix / "bin/cubist", *self.libraries.rglob("*.so*")]
        self.assertGreater(len(programs), 3)
        for program in programs:
            symbols = self.run_program("objdump", "--dynamic-syms", program).stdout
            for library, version, name in re.findall(r"\((\w+)_([\d.]+)\)\s+(\S+)", symbols):
                needed = tuple(map(int, version.split(".")))
                self.assertLessEqual(needed, newest.get(library, needed), f"{program}: {name}")

    @unittest.skipUnless(HAS_WGPU, "built without webgpu")
    def test_wgpu_native_is_found_beside_the_library(self) -> None:
        self.assertIn(self.libraries / "cubist/libwgpu_native.so", self.loaded_libraries("webgpu"))

    def test_no_file_leads_back_to_the_build(self) -> None:
        for file in filter(Path.is_file, self.prefix.rglob("*")):
            content = file.read_bytes()
            places = [str(BUILD), build_setting("CUBIST_DEPENDENCIES")]
            # The library names its own sources in messages.
            if not content.startswith(b"\x7fELF"):
                places.append(f"{SOURCE}/")
            for place in places:
                self.assertFalse(place.encode() in content, f"{file} names {place}")

    def test_the_command_runs_through_a_link(self) -> None:
        (self.folder / "link").symlink_to(self.prefix / "bin/cubist")
        listed = json.loads(self.run_program("./link", "devices", "cpu", "--json").stdout)
        self.assertEqual(listed["devices"][0]["name"], "cpu")

    def test_pkg_config(self) -> None:
        path: Settings = {"PKG_CONFIG_PATH": self.libraries / "pkgconfig"}
        version = self.run_program("pkg-config", "--modversion", "cubist", env=path).stdout
        self.assertEqual(version, f"{VERSION}\n")
        flags = self.run_program("pkg-config", "--cflags", "--libs", "cubist", env=path).stdout
        sources = (HERE / "main.cpp", HERE / "kernel.cpp")
        self.run_program(
            "g++", "-std=c++20", *sources, *shlex.split(flags), f"-Wl,-rpath,{self.libraries}"
        )
        self.assertEqual(self.run_program("./a.out").stdout, "7\n")

    @unittest.skipUnless(HAS_COLLECTIVES, "built without MPI")
    def test_the_collectives(self) -> None:
        self.assertEqual(self.run_program(self.user / "rank").stdout, "0\n")

    def test_the_library_is_versioned(self) -> None:
        library = self.libraries / "libcubist.so"
        self.assertEqual(library.resolve().name, f"libcubist.so.{VERSION}")
        headers = self.run_program("objdump", "--private-headers", library).stdout
        self.assertRegex(headers, rf"SONAME +libcubist\.so\.{VERSION.rpartition('.')[0]}\n")

    def test_no_llvm_symbol_is_exported_or_imported(self) -> None:
        def symbols(*options: str) -> list[str]:
            command = ("nm", "--dynamic", "--just-symbols", "--demangle", *options)
            return self.run_program(*command, self.libraries / "libcubist.so").stdout.splitlines()

        exported = symbols("--defined-only")
        self.assertIn("cubist::devices()", exported)
        ours = re.compile(r"((typeinfo|typeinfo name|vtable) for )?cubist::")
        self.assertEqual([name for name in exported if not ours.match(name)], [])
        self.assertEqual([name for name in symbols() if re.search("(?i)llvm|mlir", name)], [])

    def test_beside_another_llvm(self) -> None:
        others = {path.resolve() for path in Path("/usr/lib").glob("*/libLLVM*.so*")}
        if not others:
            self.skipTest("no shared LLVM is installed")
        for llvm in sorted(others):
            for first in ("llvm", "cubist"):
                with self.subTest(llvm=llvm, first=first):
                    command = (HERE / "beside_llvm.py", llvm, self.user / "libkernel.so", first)
                    result = self.run_program("python3", *command, env={"CUBIST_DEVICE": "cpu"})
                    self.assertEqual(result.stdout + result.stderr, "2 7.0\n3 10.5\n")

    def test_the_terms_of_all_that_it_holds(self) -> None:
        documents = self.prefix / "share/doc/cubist"
        self.assertIn("Apache License", (documents / "LICENSE").read_text())
        self.assertIn("LLVM", (documents / "NOTICE").read_text())
        if not Path("/etc/debian_version").exists():
            self.skipTest("only Debian's packages have their terms in a known place")
        needed = {"llvm", "dlpack", "onetbb", "sqlite", "cli11", "nlohmann-json", "spirv-headers"}
        needed |= {"lld"}
        if HAS_WGPU:
            needed |= {"wgpu-native", "webgpu-headers", "vulkan-memory-allocator"}
            needed |= {"libvulkan-headers"}
        found = {file.parent.name for file in documents.glob("licenses/*/*")}
        self.assertEqual(needed - found, set())


if __name__ == "__main__":
    unittest.main()

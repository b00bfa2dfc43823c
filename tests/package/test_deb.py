"""The Debian packages declare what they need, and hold none of it."""

import shutil
import sys
import unittest
from pathlib import Path

from scratch import HAS_COLLECTIVES, HAS_WGPU, LIBRARIES, VERSION, ScratchTest


class Deb(ScratchTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.make_packages("DEB")

    def package(self, name: str) -> Path:
        (file,) = self.folder.glob(f"{name}_{VERSION}_*.deb")
        return file

    def depends(self, name: str) -> list[str]:
        field = self.run_program("dpkg-deb", "--field", self.package(name), "Depends").stdout
        return [entry.split()[0] for entry in field.split(",")]

    def test_one_package_for_each_component(self) -> None:
        names = {file.name.partition("_")[0] for file in self.folder.glob("*.deb")}
        self.assertEqual(names, {"cubist", "cubist-collectives"} if HAS_COLLECTIVES else {"cubist"})

    def test_the_core_needs_neither_llvm_nor_mpi(self) -> None:
        runtime = {"libc6", "libgcc-s1", "libstdc++6"}
        others = {"libsqlite3-0", "libtbb12", "libzstd1", "zlib1g"}
        self.assertEqual(set(self.depends("cubist")), runtime | others)

    @unittest.skipUnless(HAS_COLLECTIVES, "built without MPI")
    def test_the_collectives_need_the_core_and_mpi(self) -> None:
        depends = self.depends("cubist-collectives")
        self.assertLessEqual({"cubist", "openmpi-bin"}, set(depends))
        self.assertRegex(" ".join(depends), "libopenmpi")

    def test_its_files_work(self) -> None:
        self.run_program("dpkg-deb", "--extract", self.package("cubist"), "root")
        prefix = self.folder / "root/usr"
        private = [file.name for file in prefix.glob(f"{LIBRARIES}/cubist/*")]
        self.assertEqual(private, ["libwgpu_native.so"] if HAS_WGPU else [])
        self.assertTrue((prefix / "include/cubist/cubist.hpp").exists())
        self.assertIn("cpu: ", self.run_program(prefix / "bin/cubist", "devices", "cpu").stdout)


if __name__ == "__main__":
    if shutil.which("dpkg-shlibdeps") is None:
        print("dpkg-shlibdeps is not installed")
        sys.exit(77)
    unittest.main()

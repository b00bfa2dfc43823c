"""Plug-ins whose kernels and functors have the same names, built by g++ with its defaults."""

import shutil
import unittest

from scratch import BUILD, HERE, SOURCE, ScratchTest


class Plugins(ScratchTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        compiler = ("g++", "-std=c++20", f"-I{SOURCE}/include")
        library = (f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lcubist")
        cls.run_program(*compiler, HERE / "plugins/host.cpp", "-o", "host", *library)
        for factor in (2, 3):
            cls.run_program(
                *compiler, "-shared", "-fPIC", f"-DFACTOR={factor}", HERE / "plugins/plugin.cpp",
                "-o", f"{factor}.so", *library,
            )  # fmt: skip

    def test_two_side_by_side(self) -> None:
        result = self.run_program("./host", "keep", "./2.so", "./3.so")
        self.assertEqual(result.stdout, "22 2\n33 3\n")

    def test_one_that_is_rebuilt_and_loaded_again(self) -> None:
        shutil.copy(self.folder / "2.so", self.folder / "old.so")
        shutil.copy(self.folder / "3.so", self.folder / "new.so")
        result = self.run_program("./host", "reload", "./old.so", "./new.so")
        self.assertEqual(result.stdout, "22 2\n33 3\n")

    def test_no_name_of_cubists_keeps_a_plug_in_loaded(self) -> None:
        symbols = self.run_program("nm", "--dynamic", "--demangle", "2.so").stdout.splitlines()
        self.assertTrue(any(" T run" in symbol for symbol in symbols))
        self.assertEqual([symbol for symbol in symbols if " u " in symbol], [])


if __name__ == "__main__":
    unittest.main()

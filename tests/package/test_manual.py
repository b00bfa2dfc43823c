"""The manual's ways to build a program, from the pages' own text."""

import shutil
import unittest

from scratch import BUILD, HAS_COLLECTIVES, HERE, ScratchTest

MANUAL = BUILD / "manual"
SAXPY = "10.5\n21\n31.5\n"


class Manual(ScratchTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.run_program("cmake", "--install", BUILD, "--prefix", cls.folder / "PREFIX")
        for name in ("first.cpp", "app.cpp"):
            shutil.copy(MANUAL / "blocks/tutorial/first.cpp", cls.folder / name)

    def output_of_project(self, block: str, source: str) -> str:
        project = self.folder / block
        project.mkdir(parents=True)
        (project / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.25)\nproject(app CXX)\n"
            f'add_executable(app "{source}")\ninclude("{MANUAL / block}")\n'
        )
        prefix = f"-DCMAKE_PREFIX_PATH={self.folder}/PREFIX"
        self.run_program("cmake", "-G", "Ninja", "-S", project, "-B", project / "build", prefix)
        self.run_program("ninja", "-C", project / "build")
        return self.run_program(project / "build/app").stdout

    def test_the_tutorials_command(self) -> None:
        self.run_program("bash", "-e", MANUAL / "blocks/tutorial/build.sh")
        self.assertEqual(self.run_program("./first").stdout, SAXPY)

    def test_pkg_config(self) -> None:
        self.run_program("bash", "-e", MANUAL / "blocks/install/pkg_config.sh")
        self.assertEqual(self.run_program("./a.out").stdout, SAXPY)

    def test_find_package(self) -> None:
        output = self.output_of_project("blocks/install/find.cmake", f"{self.folder}/app.cpp")
        self.assertEqual(output, SAXPY)

    @unittest.skipUnless(HAS_COLLECTIVES, "built without MPI")
    def test_the_collectives(self) -> None:
        output = self.output_of_project("blocks/collectives/find.cmake", f"{HERE}/rank.cpp")
        self.assertEqual(output, "0\n")


if __name__ == "__main__":
    unittest.main()

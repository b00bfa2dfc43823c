"""What ./dev says where it cannot install. Its PATH has stand-ins for all that could install."""

import shutil
import tempfile
import unittest
from pathlib import Path

from scratch import SOURCE, ScratchTest

DEPENDENCIES = """
debian build bash            bash
debian build libc6-dev       <stdio.h>
debian build some-tool       some-program
debian build libsome-dev     <some/header.h>
debian build some-extra
debian lint  some-linter     some-linter
pypi   python some-package==1
"""
REAL_PROGRAMS = ("awk", "bash", "c++", "cmp", "dirname", "env", "realpath", "sort", "cat")


class Dev(ScratchTest):
    def setUp(self) -> None:
        self.root = Path(tempfile.mkdtemp(dir=self.folder))
        shutil.copy(SOURCE / "dev", self.root)
        shutil.copytree(SOURCE / "scripts", self.root / "scripts")
        (self.root / "dependencies.txt").write_text(DEPENDENCIES)
        (self.root / "CMakePresets.json").touch()
        (self.root / "bin").mkdir()
        for program in REAL_PROGRAMS:
            (self.root / "bin" / program).symlink_to(shutil.which(program) or program)
        self.stand_in("cmake", "echo configuring >&2; exit 3")

    def stand_in(self, program: str, script: str) -> None:
        file = self.root / "bin" / program
        file.write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)

    def be_debian(self, user: int, apt_status: int) -> None:
        self.stand_in("id", f"echo {user}")
        self.stand_in("apt-get", f'echo "apt-get was given $*"; exit {apt_status}')
        self.stand_in("dpkg-query", 'case "$3" in *some*) exit 1;; *) echo installed;; esac')

    def dev(self, *arguments: str, status: int) -> str:
        settings = {
            "PATH": self.root / "bin",
            "XDG_CACHE_HOME": self.root,
            "MLIR_DIR": self.root / "a/b/c",
        }
        result = self.run_program(self.root / "dev", *arguments, status=status, env={**settings})
        self.assertEqual(result.stdout, "")
        return result.stderr

    def expect_the_missing_named(self) -> str:
        message = self.dev("run", status=1)
        named = [line.split() for line in message.splitlines() if "Debian's" in line]
        self.assertEqual(
            named,
            [
                ["<some/header.h>", "Debian's", "libsome-dev"],
                ["some-program", "Debian's", "some-tool"],
            ],
        )
        self.assertIn("binary package", message)
        return message

    def test_on_another_distribution(self) -> None:
        self.expect_the_missing_named()

    def test_without_root(self) -> None:
        self.be_debian(user=1000, apt_status=0)
        message = self.expect_the_missing_named()
        self.assertIn("\n  apt-get install libsome-dev some-extra some-tool\n", message)
        self.assertNotIn("apt-get was given", message)

    def test_where_apt_lacks_the_packages(self) -> None:
        self.be_debian(user=0, apt_status=100)
        self.expect_the_missing_named()

    def test_with_sudo_only_the_missing_are_installed(self) -> None:
        self.be_debian(user=1000, apt_status=0)
        self.stand_in("sudo", 'test "$1" = true || exec "$@"')
        message = self.dev("run", status=3)
        self.assertRegex(
            message, "given install [-a-z ]*recommends libsome-dev some-extra some-tool\n"
        )

    def test_without_the_python_package_the_others_are_still_made(self) -> None:
        self.be_debian(user=0, apt_status=0)
        self.stand_in("python3", "exit 1")
        for program in "cmake", "cpack", "find", "nproc", "rm":
            self.stand_in(program, f'echo "{program} $*" >&2')
        message = self.dev("package", status=0)
        self.assertIn("going on without the Python package", message)
        self.assertRegex(message, r"(?s)--target cubist_installed\n.*\ncpack ")

    def test_it_goes_on_with_what_was_installed_by_other_means(self) -> None:
        self.stand_in("some-program", "")
        (self.root / "a/b/c").mkdir(parents=True)
        (self.root / "include/some").mkdir(parents=True)
        (self.root / "include/some/header.h").touch()
        message = self.dev("run", status=3)
        self.assertRegex(message, "going on without vulkan and webgpu\nconfiguring\n$")

    def test_misuse(self) -> None:
        for arguments in ((), ("fly",), ("install",), ("install", "--help"), ("package", "x")):
            self.assertIn("usage:", self.dev(*arguments, status=2))


if __name__ == "__main__":
    unittest.main()

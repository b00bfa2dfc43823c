"""Random nests of branches, loops and jumps, against CPython's own run of them.

One that gives a list two names may be refused instead.
"""

import os
import random
import runpy

import pytest
from support import agrees

import cubist as cb

FIRST = int(os.environ.get("CUBIST_FUZZ_SEED", "0"))
COUNT = int(os.environ.get("CUBIST_FUZZ_KERNELS", "60"))


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.loops = 0
        self.has_aliases = seed % 3 == 0

    def pick(self, *options):
        return self.random.choice(options)

    def target(self):
        return self.pick("a", "b", "c", "items[0]", "items[1]", "box.value")

    def value(self, depth=2):
        if depth == 0:
            return self.pick(self.target(), self.target(), "x", str(self.random.randint(-3, 9)))
        a, b = self.value(depth - 1), self.value(depth - 1)
        return self.pick(
            *(a, a, f"({a} + {b})", f"({a} - {b})", f"({a} * {b} % 23)", f"min({a}, {b})"),
            *(f"({a} // {self.pick(2, 3, -2, -5)})", f"({a} % {self.pick(4, 7, -3)})"),
            *(f"({a} if {self.test(depth - 1)} else {b})", f"({a} or {b})", f"helper({a}, {b})"),
        )

    def test(self, depth=1):
        plain = f"{self.value(0)} {self.pick('<', '>=', '==', '!=')} {self.value(0)}"
        if depth == 0:
            return plain
        other = self.test(depth - 1)
        return self.pick(plain, plain, f"({plain} and {other})", f"({plain} or not {other})")

    def block(self, depth, in_loop):
        lines = [
            x for _ in range(self.random.randint(1, 3)) for x in self.statement(depth, in_loop)
        ]
        jumps = ["break", "continue"] * in_loop + [f"return {self.value(1)}"]
        if depth < 3 and self.random.random() < 0.35:
            lines.append(self.pick(*jumps))
        return [f"    {line}" for line in lines]

    def statement(self, depth, in_loop):
        kind = self.pick("assign", "assign", "swap", *["if", "if", "for", "while"] * (depth > 0))
        if kind == "assign":
            return [f"{self.target()} = {self.value()} % 101"]
        if kind == "swap" and self.has_aliases:
            return [
                self.pick(
                    "items = spare",
                    "spare = items",
                    "items, spare = spare, items",
                    "spare = [a, b]",
                )
            ]
        if kind == "swap":
            return [
                self.pick(
                    "a, b = b, a", "items = [items[1], c]", "c += 1", "box.turn(a)", "note(b)"
                )
            ]
        self.loops += 1
        k = f"k{self.loops}"
        otherwise = ["else:", *self.block(depth - 1, in_loop)] if self.random.random() < 0.3 else []
        if kind == "if":
            return [f"if {self.test()}:", *self.block(depth - 1, in_loop), *otherwise]
        bound = self.pick("2", f"{self.value(1)} % 4")
        head = [f"for {k} in range({bound}):", f"    a = (a + {k}) % 101"]
        if kind == "while":
            head = [f"{k} = 0", f"while {k} < 3 and {self.test(0)}:", f"    {k} += 1"]
        return [*head, *self.block(depth - 1, True), *otherwise]

    def program(self):
        return "\n".join(
            [
                "class Box:",
                "    def turn(self, by):",
                "        if by > 4:",
                "            return",
                "        self.value = (self.value + by) % 11",
                "def helper(p, q):",
                "    if p > q:",
                "        return p - q",
                "    return 3",
                "def program(x):",
                "    a, b, c, items, box = 1, 2, x, [4, 5], Box()",
                "    box.value, spare = 6, [7, 8]",
                "    def note(p):",
                "        nonlocal c",
                "        for k in (1, 2):",
                "            if p == k:",
                "                return",
                "            c = (c + p) % 13",
                *self.block(3, False),
                "    held = 11 * items[0] + 13 * items[1] + 17 * box.value + 19 * spare[0]",
                "    return a + 3 * b + 7 * c + held",
            ]
        )


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_a_random_program_gives_what_python_gives(check, tmp_path, seed):
    file = tmp_path / "program.py"
    writer = Writer(seed)
    file.write_text(writer.program())
    print(file.read_text())
    try:
        agrees(runpy.run_path(str(file))["program"], list(range(-4, 12)))
    except cb.KernelError as error:
        assert writer.has_aliases and "second name" in str(error)

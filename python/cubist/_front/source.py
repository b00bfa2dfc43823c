"""Finds the syntax tree of a function."""

import __future__

import ast
import dis
import functools
import linecache
import types
from collections.abc import Iterator, Sequence

from cubist.errors import error_in

Definition = ast.FunctionDef | ast.Lambda

_NAMING = frozenset(dis.hasconst + dis.hasname + dis.haslocal + dis.hasfree)
_OPERATORS = ("BINARY_", "UNARY_", "INPLACE_", "COMPARE_", "CONTAINS_", "IS_")


def compile_alone(
    definition: Definition, original: types.CodeType, free_names: Sequence[str]
) -> types.CodeType:
    """The code of a function, for which `free_names` are those of an enclosing one."""
    name = "enclosing"
    module = ast.parse(f"def {name}({', '.join(free_names)}): pass")
    enclosing = module.body[0]
    assert isinstance(enclosing, ast.FunctionDef)
    if isinstance(definition, ast.Lambda):
        enclosing.body = [ast.Expr(definition)]
    else:
        # Its own name stays a global, if it was one.
        scope = [] if definition.name in free_names else [ast.Global([definition.name])]
        enclosing.body = [*scope, definition]
    flags = original.co_flags & __future__.annotations.compiler_flag
    compiled = compile(ast.fix_missing_locations(module), original.co_filename, "exec", flags, True)
    outer = next(each for each in compiled.co_consts if isinstance(each, types.CodeType))
    # Defaults and decorators come first, and may hold lambdas.
    return [each for each in outer.co_consts if isinstance(each, types.CodeType)][-1]


def _fingerprint(code: types.CodeType) -> Iterator[object]:
    """What the code does, apart from how it was placed."""
    for instruction in dis.get_instructions(code):
        operand = instruction.argval
        if instruction.opname.startswith(_OPERATORS):
            yield instruction.opname, instruction.arg
        elif isinstance(operand, types.CodeType):
            yield from _fingerprint(operand)
        elif isinstance(operand, str):
            if instruction.opcode in _NAMING and "<locals>" not in operand:
                yield operand.rpartition("__")[2]  # a class renames its private names
        elif instruction.opcode in _NAMING or instruction.opname == "LOAD_SMALL_INT":
            yield operand


@functools.lru_cache(maxsize=64)
def _definitions(text: str) -> dict[int, list[Definition]]:
    """By the line that a code object gives as its first."""
    found: dict[int, list[Definition]] = {}
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return found
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            decorators = getattr(node, "decorator_list", ())
            found.setdefault((decorators[0] if decorators else node).lineno, []).append(node)
    return found


def read_source(function: types.FunctionType) -> str:
    return "".join(linecache.getlines(function.__code__.co_filename, function.__globals__))


def definition_of(function: types.FunctionType) -> Definition | None:
    """None if the function has no source. The tree is shared, and must not be changed."""
    code = function.__code__
    text = read_source(function)
    if not text:
        return None
    if (found := _match(code, text)) is None:
        linecache.checkcache(code.co_filename)  # the module may have been reloaded
        found = _match(code, read_source(function))
    if found is None:
        raise error_in(
            code, f"the file of {code.co_name} has changed since it was loaded: load it again"
        )
    return found


def _match(code: types.CodeType, text: str) -> Definition | None:
    wanted = list(_fingerprint(code))
    is_instrumented = any(isinstance(each, str) and each.startswith("@py") for each in wanted)
    for definition in _definitions(text).get(code.co_firstlineno, ()):
        if getattr(definition, "name", "<lambda>") != code.co_name:
            continue
        if is_instrumented:  # pytest rewrites `assert`
            return definition
        if list(_fingerprint(compile_alone(definition, code, code.co_freevars))) == wanted:
            return definition
    return None

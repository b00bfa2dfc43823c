"""How far into a function each name may still be read. It errs on the side of further."""

import ast
import sys
import types
from collections.abc import Iterator

LastLines = tuple[tuple[str, int], ...]

_MARK = "rewritten by Cubist"


def marked(code: types.CodeType, lines: LastLines | None) -> types.CodeType:
    """Rewritten code carries its lines, as do the functions that are defined in it."""
    inner = (marked(x, lines) if isinstance(x, types.CodeType) else x for x in code.co_consts)
    return code.replace(co_consts=(*inner, lines, _MARK))


def is_marked(code: types.CodeType) -> bool:
    return code.co_consts[-1:] == (_MARK,)


def live_locals(frame: types.FrameType, line: int) -> dict[str, object]:
    lines = frame.f_code.co_consts[-2] if is_marked(frame.f_code) else None
    last = dict(lines or ())
    return {
        x: value for x, value in frame.f_locals.items() if lines is None or last.get(x, 0) >= line
    }


def _assigns_first(loop: ast.For | ast.While, name: str, line: int) -> bool:
    """Whether every trip assigns the name before that line."""
    targets = [loop.target] if isinstance(loop, ast.For) else []
    for statement in loop.body:
        if isinstance(statement, ast.Assign) and (statement.end_lineno or line) < line:
            targets += statement.targets
    stored = (each for target in targets for each in ast.walk(target))
    return any(
        isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store) and x.id == name for x in stored
    )


def _reads(node: ast.AST, around: list[ast.AST]) -> Iterator[tuple[str, int]]:
    name = node.target if isinstance(node, ast.AugAssign) else node
    if isinstance(name, ast.Name) and (name is not node or isinstance(name.ctx, ast.Load)):
        statement = next(x for x in reversed([*around, node]) if isinstance(x, ast.stmt))
        last = (statement.test if isinstance(statement, ast.If) else statement).end_lineno or 0
        for loop in (x for x in reversed(around) if isinstance(x, ast.For | ast.While)):
            if _assigns_first(loop, name.id, name.lineno):
                break
            last = max(last, loop.end_lineno or 0)
        is_deferred = any(
            isinstance(x, ast.FunctionDef | ast.Lambda | ast.GeneratorExp) for x in around
        )
        yield name.id, sys.maxsize if is_deferred else last
    for child in ast.iter_child_nodes(node):
        yield from _reads(child, [*around, node])


def last_lines(function: ast.FunctionDef) -> LastLines:
    lines: dict[str, int] = {}
    for name, line in (read for statement in function.body for read in _reads(statement, [])):
        lines[name] = max(line, lines.get(name, 0))
    return tuple(lines.items())

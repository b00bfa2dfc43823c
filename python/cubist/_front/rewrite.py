"""Rewrites a function's control flow as calls into `support`, with each body as a function.

if x < 0:                def __then():
    y = -x        =>         nonlocal y
                             y = -x
                         __cubist__.branch(x < 0, __then)
"""

import ast
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NoReturn, TypeVar

from cubist.errors import KernelError, located

SUPPORT = "__cubist__"

Node = TypeVar("Node", bound=ast.AST)
_SCOPES = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef
_JUMPS = ast.Return | ast.Break | ast.Continue


def _in_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """All the nodes that are not inside another function or class."""
    for node in nodes:
        yield node
        if isinstance(node, ast.comprehension):
            yield from _in_scope([node.iter, *node.ifs])
        elif not isinstance(node, _SCOPES):
            yield from _in_scope(ast.iter_child_nodes(node))


def _assigned(nodes: Iterable[ast.AST]) -> list[str]:
    names: set[str] = set()
    for node in _in_scope(nodes):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Nonlocal):
            names.update(node.names)
        elif isinstance(name := getattr(node, "name", None) or getattr(node, "rest", None), str):
            names.add(name)
    return sorted(names)


def _at(origin: Any, node: Node) -> Node:
    """On the first line of `origin`, which tracebacks and errors then name."""
    for name in ("lineno", "end_lineno"):
        setattr(node, name, origin.lineno)
    for name in ("col_offset", "end_col_offset"):
        setattr(node, name, origin.col_offset)
    return node


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _support(origin: Any, name: str, *arguments: ast.expr) -> ast.Call:
    function = ast.Attribute(_name(SUPPORT), name, ast.Load())
    return _at(origin, ast.Call(function, list(arguments), []))


def _parameters(*names: str) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


def _assign(origin: Any, target: ast.expr | str, value: ast.expr) -> ast.stmt:
    target = ast.Name(target, ast.Store()) if isinstance(target, str) else target
    return _at(origin, ast.Assign([target], value))


def is_generator(function: ast.FunctionDef | ast.Lambda) -> bool:
    body = function.body if isinstance(function.body, list) else [function.body]
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in _in_scope(body))


def mangle_private_names(function: ast.AST, qualified_name: str) -> None:
    """As its class would, apart from which it is compiled."""
    path = qualified_name.split(".")
    classes = [a for a, b in itertools.pairwise(path) if "<locals>" not in (a, b)]
    for node in ast.walk(function) if classes else ():
        field = {ast.Attribute: "attr", ast.Name: "id", ast.arg: "arg"}.get(type(node), "")
        name = getattr(node, field, "")
        if name.startswith("__") and not name.endswith("__"):
            setattr(node, field, f"_{classes[-1].lstrip('_')}{name}")


class _Breaks(ast.NodeTransformer):
    """Sets a flag before each `break` of one loop."""

    def __init__(self, flag: str) -> None:
        self._flag = flag

    def visit_Break(self, node: ast.Break) -> list[ast.stmt]:
        return [_assign(node, self._flag, ast.Constant(True)), node]

    def visit_For(self, node: ast.For | ast.While) -> ast.stmt:
        node.orelse = self.in_block(node.orelse)
        return node

    visit_While = visit_For

    def in_block(self, block: list[ast.stmt]) -> list[ast.stmt]:
        return self.generic_visit(ast.Module(block, [])).body  # type: ignore[attr-defined,no-any-return]


class Rewriter(ast.NodeTransformer):
    def __init__(self, file: str) -> None:
        self._file = file
        self._serials = itertools.count()
        self._locals: set[str] = set()
        self._first_parameter = ""

    def function(self, node: ast.FunctionDef, runner: str = "function") -> ast.FunctionDef:
        outer = self._locals, self._first_parameter
        parameters = [each.arg for each in _in_scope([node.args]) if isinstance(each, ast.arg)]
        scoped = [each for each in _in_scope(node.body) if isinstance(each, ast.Nonlocal)]
        borrowed = sorted({name for each in scoped for name in each.names})
        self._locals = {*parameters, *_assigned(node.body)} - {*borrowed}
        self._first_parameter = next(iter(parameters), "")
        last = node.body[-1] if isinstance(node.body[-1], ast.Return) else None
        leaves_early = any(
            isinstance(x, ast.Return) and x is not last for x in _in_scope(node.body)
        )

        body = self._block(node.body[:-1] if last else node.body)
        if last is not None:
            body.append(_at(last, ast.Return(last.value and self.visit(last.value))))
        if leaves_early or runner != "function":
            inner = self._define(node, body)
            own = ast.Constant(tuple(sorted(self._locals)))  # type: ignore[arg-type]
            body = [inner, _at(node, ast.Return(_support(node, runner, _name(inner.name), own)))]
        # The bodies assign the locals as `nonlocal`, so the function itself must seem to.
        bindings = [_assign(node, name, ast.Constant(None)) for name in sorted(self._locals)]
        never = _at(node, ast.If(ast.Constant(False), [*bindings, ast.Pass()], []))
        node.body = [*([_at(node, ast.Nonlocal(borrowed))] if borrowed else []), never, *body]
        self._locals, self._first_parameter = outer
        return node

    def _refuse(self, node: Any, message: str) -> NoReturn:
        raise KernelError(located(self._file, node.lineno, message))

    def _temporary(self, role: str) -> str:
        name = f"_cubist_{role}_{next(self._serials)}"
        self._locals.add(name)
        return name

    def _block(self, statements: Sequence[ast.stmt]) -> list[ast.stmt]:
        block = self.generic_visit(ast.Module(list(statements), []))
        assert isinstance(block, ast.Module)
        return block.body

    def _define(self, origin: Any, body: list[ast.stmt], *parameters: str) -> ast.FunctionDef:
        shared = [name for name in _assigned(body) if not name.startswith("<")]
        definition = ast.parse("def body(): pass").body[0]
        assert isinstance(definition, ast.FunctionDef)
        definition.name = f"<block {next(self._serials)}>"
        definition.args = _parameters(*parameters)
        definition.body = [*([ast.Nonlocal(shared)] if shared else []), *(body or [ast.Pass()])]
        return _at(origin, definition)

    def _lazy(self, node: ast.expr, is_tested: bool = False) -> ast.expr:
        for each in _in_scope([node]):
            if isinstance(each, ast.NamedExpr):
                self._refuse(each, "`:=` cannot stand where it may be skipped: assign before")
        return _at(
            node, ast.Lambda(_parameters(), self._test(node) if is_tested else self.visit(node))
        )

    def _test(self, node: ast.expr) -> ast.expr:
        """Where only its truth counts, the operands of `and` and `or` need not mix."""
        if isinstance(node, ast.BoolOp):
            return self._short_circuit(node, is_tested=True)
        return _support(node, "tested", self.visit(node))

    # Definitions

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        return node if is_generator(node) else self.function(node)

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        return node if is_generator(node) else self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        self._refuse(node, "a class cannot be defined in a kernel: define it outside")

    def visit_AsyncFunctionDef(self, node: ast.AsyncFunctionDef) -> ast.AST:
        self._refuse(node, "a kernel cannot have `async` functions")

    def visit_Global(self, node: ast.Global) -> ast.AST:
        self._refuse(node, "a kernel cannot assign a global: write the result to an array")

    def visit_Nonlocal(self, node: ast.Nonlocal) -> ast.AST:
        return _at(node, ast.Pass())

    # Statements

    def visit_If(self, node: ast.If) -> list[ast.stmt]:
        test = self._test(node.test)
        if any(isinstance(each, ast.Raise) for each in (*node.body, *node.orelse)):
            test = _support(node, "before_raise", test)
        arms = [self._define(node, self._block(arm)) for arm in (node.body, node.orelse) if arm]
        call = _support(node, "branch", test, *(_name(arm.name) for arm in arms))
        return [*arms, _at(node, ast.Expr(call))]

    def _without_else(self, node: ast.For | ast.While) -> list[ast.stmt]:
        flag = self._temporary("broke")
        rest = _at(
            node, ast.If(_at(node, ast.UnaryOp(ast.Not(), _at(node, _name(flag)))), node.orelse, [])
        )
        node.body, node.orelse = _Breaks(flag).in_block(node.body), []
        return self._block([_assign(node, flag, ast.Constant(False)), node, rest])

    def visit_For(self, node: ast.For) -> list[ast.stmt]:
        if node.orelse:
            return self._without_else(node)
        item = "<item>"
        body = self._define(
            node, self._block([_assign(node, node.target, _name(item)), *node.body]), item
        )
        call = _support(node, "for_", self.visit(node.iter), _name(body.name))
        return [body, _at(node, ast.Expr(call))]

    def visit_While(self, node: ast.While) -> list[ast.stmt]:
        if node.orelse:
            return self._without_else(node)
        test = self._define(node, [_at(node, ast.Return(self._test(node.test)))])
        body = self._define(node, self._block(node.body))
        call = _support(node, "while_", _name(test.name), _name(body.name))
        return [test, body, _at(node, ast.Expr(call))]

    def visit_Break(self, node: ast.Break) -> ast.AST:
        return _at(node, ast.Expr(_support(node, "break_")))

    def visit_Continue(self, node: ast.Continue) -> ast.AST:
        return _at(node, ast.Expr(_support(node, "continue_")))

    def visit_Return(self, node: ast.Return) -> ast.AST:
        result = [self.visit(node.value)] if node.value else []
        return _at(node, ast.Expr(_support(node, "return_", *result)))

    def visit_Try(self, node: ast.Try) -> ast.AST:
        if node.finalbody and any(isinstance(each, _JUMPS) for each in _in_scope([node])):
            self._refuse(
                node, "`return`, `break` and `continue` cannot pass a `finally` in a kernel"
            )
        self.generic_visit(node)
        jumps = ast.Attribute(_name(SUPPORT), "JUMPS", ast.Load())
        node.handlers.insert(0, _at(node, ast.ExceptHandler(jumps, None, [ast.Raise()])))
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        message = node.msg or _at(node, ast.Constant(f"assertion failed: {ast.unparse(node.test)}"))
        check = _support(node, "assert_", self._test(node.test), self._lazy(message))
        return _at(node, ast.If(_name("__debug__"), [ast.Expr(check)], []))

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        self.generic_visit(node)
        if not isinstance(node.target, ast.Name):
            return [node]
        node.value = _support(node, "updating", _name(node.target.id), node.value)
        return [node]

    def visit_Match(self, node: ast.Match) -> ast.AST:
        for case in node.cases:
            case.body = self._block(case.body)
            case.guard = case.guard and self.visit(case.guard)
        node.subject = _support(node, "matched", self.visit(node.subject))
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        if node.value is None:
            return _at(node, ast.Pass())
        value = _support(node, "declared", self._lazy(node.annotation), self.visit(node.value))
        return _assign(node, self.visit(node.target), value)

    # Expressions

    def _short_circuit(self, node: ast.BoolOp, is_tested: bool) -> ast.expr:
        first, *rest = node.values
        right = rest[0] if len(rest) == 1 else _at(rest[0], ast.BoolOp(node.op, rest))
        left = self._test(first) if is_tested else self.visit(first)
        name = "and_" if isinstance(node.op, ast.And) else "or_"
        return _support(node, name, left, self._lazy(right, is_tested))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        return self._short_circuit(node, is_tested=False)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            return _support(node, "not_", self._test(node.operand))
        return self.generic_visit(node)

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        arms = self._lazy(node.body), self._lazy(node.orelse)
        return _support(node, "branch", self._test(node.test), *arms)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if len(node.ops) == 1 and isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE):
            return self.generic_visit(node)
        left, right = self.visit(node.left), self.visit(node.comparators[0])
        names = ast.Constant(tuple(type(op).__name__ for op in node.ops))  # type: ignore[arg-type]
        return _support(node, "compare", names, left, right, *map(self._lazy, node.comparators[1:]))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and node.func.id == "super" and not node.args:
            node.args = [_name("__class__"), _name(self._first_parameter)]
            return node
        has_elements = any(isinstance(each, ast.Subscript) for each in node.args)
        node.args = [
            self._holder(x) if isinstance(x, ast.Subscript) else self.visit(x) for x in node.args
        ]
        node.keywords = [self.visit(each) for each in node.keywords]
        node.func = _support(node.func, "callee", self.visit(node.func))
        if has_elements:
            node.func = _support(node.func, "on_elements", node.func)
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        def part(each: ast.expr) -> ast.expr:
            if not isinstance(each, ast.FormattedValue):
                return each
            spec = self.visit(each.format_spec) if each.format_spec else ast.Constant("")
            return ast.Tuple(
                [self.visit(each.value), ast.Constant(each.conversion), spec], ast.Load()
            )

        return _support(node, "formatted", *map(part, node.values))

    def _holder(self, node: ast.expr) -> ast.expr:
        """In `p[i].x`, `p[i]` is not read: it names the element that `x` is a part of."""
        base = node
        while isinstance(base, ast.Attribute):
            base = base.value
        if not isinstance(base, ast.Subscript):
            return self.visit(node)  # type: ignore[no-any-return]
        if isinstance(node, ast.Attribute):
            return _support(
                node, "refer_to_member", self._holder(node.value), ast.Constant(node.attr)
            )
        referring = _support(node, "Referring", self._holder(base.value))
        return _at(node, ast.Subscript(referring, self.visit(base.slice), ast.Load()))

    def _holder_of(self, node: ast.Attribute | ast.Subscript) -> ast.expr:
        holder = self._holder(node.value)
        return holder if isinstance(node.ctx, ast.Load) else _support(node, "changed", holder)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        node.value = self._holder_of(node)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        node.value, node.slice = self._holder_of(node), self.visit(node.slice)
        return node

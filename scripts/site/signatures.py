"""Doxygen's declarations, spelt as a user writes them: without the types of `detail`."""

import re
from xml.etree.ElementTree import Element

WIDTH = 88

# What each internal type accepts, in the notation of pages/reference/index.md.
SPELLINGS = [
    (r"\bdetail::", ""),
    (r"\b(?:InFamily|Mixable)<((?:\w+, )?)Family::floating", r"Floating<\1"),
    (r"\b(?:InFamily|Mixable)<((?:\w+, )?)Family::integer", r"Integral<\1"),
    (r"\b(?:InFamily|Mixable)<((?:\w+, )?)Family::number", r"Numeric<\1"),
    (r"\b(Floating|Integral|Numeric)<>", r"\1"),
    (r"\b(Floating|Integral|Numeric)<(\w+), >", r"\1<\2>"),
    (r"\b(Floating|Integral|Numeric)<, ([\w, ]+)>", r"\1<Common<\2>>"),
    (r"\bstd::type_identity_t<(\w+)>", r"\1"),
    (r"\b(?:In|StoredValue)<(\w+)>", r"\1"),
    (r"\bconst In&", "const VecOrScalar&"),
    (r"\bWithLane<V, LaneOf<V>>", "V"),
    (r"\b(?:Subscript|IntegerOperand)\b", "AnyInteger"),
    (r"\b(?:Tile)?Argument\b", "TileOrScalar"),
    (r"\bArrayLength\b", "int"),
    (r"\bBetween\b", "std::initializer_list<F32>"),
    (r"\bAt\b", "Coordinates"),
    (r"^Format\b", "std::string_view"),
    (r"\bLeftOperand<[\w:]+> ?", "Bool left"),
    (r"\b(?:OperandOf|AssignableTo|StorageFor)<\w+>|\b(?:Castable|HostNumber)\b", "class"),
    (r"\bBoxHolder\b", "class"),
    (r" = RangeElement<Range>", ""),
    (r"\bWarpgroupRegisters\b", "WarpgroupMatrix"),
    (r"\b(?:EndlessLoop|UnrolledLoop|LoopEnd|Launcher|Compiler)\b", "auto"),
]
# A constraint that says no more than this is shown; the others only steer overload resolution.
PLAIN_CONSTRAINT = r"\(?(!?(?:FixedType|Floating|Integral|Numeric)<[\w<>, ]+>)\)?"


def text_of(element: Element | None) -> str:
    """The code in an element, spaced as in the headers."""
    code = " ".join("".join(element.itertext()).split()) if element is not None else ""
    code = re.sub(r"(?<=\w)< ", "<", code).replace(" >", ">")
    return re.sub(r" (&&?|\*)(?=$|[,>)]|\.\.\.)", r"\1", code)


def spelt(code: str) -> str:
    for pattern, replacement in SPELLINGS:
        code = re.sub(pattern, replacement, code)
    return code


def parameter(param: Element) -> str:
    kind, name = text_of(param.find("type")), text_of(param.find("declname"))
    array, default = text_of(param.find("array")), text_of(param.find("defval"))
    code = f"{kind.removesuffix('(&)').strip()} (&{name}){array}" if array else f"{kind} {name}"
    return spelt(code.strip() + (f" = {default}" if default else ""))


def template_head(declaration: Element) -> str:
    parameters = [parameter(param) for param in declaration.findall("templateparamlist/param")]
    if not parameters or parameters == ["class Unused = void"]:
        return ""
    return f"template <{', '.join(parameters)}>\n"


def function(member: Element, name: str) -> str:
    parameters = [parameter(param) for param in member.findall("param")]
    if name != "Location":
        parameters = [code for code in parameters if not code.endswith("= Location::current()")]
    words = [word for word in ("static", "explicit", "constexpr") if member.get(word) == "yes"]
    result = spelt(text_of(member.find("type"))).removeprefix("constexpr").strip()
    start = " ".join([*words, *([result] if result else []), name]) + "("
    end = ") const" if member.get("const") == "yes" else ")"
    constraint = re.fullmatch(PLAIN_CONSTRAINT, spelt(text_of(member.find("requiresclause"))))
    line = start + ", ".join(parameters) + end
    if len(line) > WIDTH:
        line = start + "\n    " + ",\n    ".join(parameters) + end
    code = template_head(member) + line + (f"\n  requires {constraint[1]};" if constraint else ";")
    joined = " ".join(code.split())
    return joined if len(joined) <= WIDTH and "\n" not in line else code


def value_of(member: Element) -> str:
    """The initialiser, if it has one that means something to a user."""
    value = text_of(member.find("initializer")).removeprefix("=").strip()
    return "" if value == "{}" or "detail::" in value else value


def signature(declaration: Element, name: str) -> str:
    """Of a class, a concept, or a member of a namespace or a class."""
    kind, head = declaration.get("kind"), template_head(declaration)
    of_type = text_of(declaration.find("type"))
    if kind in ("function", "friend"):
        return function(declaration, name)
    if kind == "define":
        return f"#define {name}" + ("(condition)" if declaration.findall("param") else "")
    if kind == "typedef":
        meaning = re.sub(r"<detail::.*>", "<...>", of_type)
        return (
            f"using {name} ="
            + ("\n    " if len(name + meaning) > WIDTH - 10 else " ")
            + meaning
            + ";"
        )
    if kind == "variable":
        value = value_of(declaration)
        return f"{head}constexpr {of_type} {name}{f' = {value}' if value else ''};"
    return f"{head}{'enum class' if kind == 'enum' else kind} {name};"

"""The public API, as Doxygen reads it from the headers."""

import re
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from signatures import signature, text_of, value_of

PUBLIC_NAMESPACES = ("cubist", "cubist::kernels", "cubist::collectives")
# Objects that are used as functions, with the classes that give them their members.
FUNCTION_OBJECTS = {"launch": "cubist::detail::Launcher", "compile": "cubist::detail::Compiler"}
# What a base in `detail` calls the public classes that derive from it.
BASE_NAMES = {"Scalar": {"V": "Scalar", "Mask": "Bool"}, "Vec": {"V": "Vec", "Mask": "Vec<Bool>"}}


class ApiError(Exception):
    pass


@dataclass
class Overloads:
    """Declarations that share a comment."""

    signatures: list[str]
    text: str


@dataclass
class Row:
    """A data member or an enumerator."""

    name: str
    text: str
    type: str = ""
    default: str = ""


@dataclass
class Entry:
    """A name, or a family of names. The scope is written before each: `kernels::`, `Atomic::`."""

    scope: str
    names: list[str]
    overloads: list[Overloads]
    rows: list[Row] = field(default_factory=list)
    members: list["Entry"] = field(default_factory=list)


@dataclass
class Header:
    text: str
    entries: list[Entry]


def markdown_of(element: Element) -> str:
    if element.tag == "verbatim":
        return f"\n\n```cpp\n{(element.text or '').rstrip()}\n```\n\n"
    if element.tag == "computeroutput":
        return f"`{''.join(element.itertext())}`"
    parts = (markdown_of(child) + (child.tail or "") for child in element)
    inner = (element.text or "") + "".join(parts)
    return f"*{inner}*" if element.tag == "emphasis" else inner


def comment_of(declaration: Element) -> str:
    paragraphs = [*declaration.findall("briefdescription/para")]
    paragraphs += declaration.findall("detaileddescription/para")
    return "\n\n".join(markdown_of(paragraph).strip() for paragraph in paragraphs)


def place_of(declaration: Element) -> tuple[str, int]:
    location = declaration.findall("location")[0]
    return location.attrib["file"], int(location.get("line", 0))


def name_of(declaration: Element) -> str:
    compound = text_of(declaration.find("compoundname"))
    if compound.startswith("std::"):
        return compound.replace("cubist::", "")
    name = compound.rpartition("::")[2] or declaration.findtext("name", "")
    return re.sub(r"^operator const (\w+) &$", r"operator const \1&", name)


def is_plumbing(member: Element, name: str, owner: str) -> bool:
    """Whether it is only there for the compiler: a copy, a destructor, a guard against misuse."""
    types = [text_of(param.find("type")) for param in member.findall("param")]
    arguments = text_of(member.find("argsstring"))
    is_copy = len(types) == 1 and re.fullmatch(rf"(const )?{owner}&{{0,2}}", types[0]) is not None
    return (
        name.startswith(("~", "operator switch_needs"))
        or (is_copy and name in (owner, "operator="))
        or bool(re.search(r"=\s*delete|->|LiteralZero|detail::Access", arguments))
    )


class Reader:
    def __init__(self, xml: Path) -> None:
        files = (file for file in sorted(xml.glob("*.xml")) if file.stem != "Doxyfile")
        found = (c for file in files for c in ElementTree.parse(file).findall("compounddef"))
        self.compounds = {compound.attrib["id"]: compound for compound in found}
        self.named = {text_of(c.find("compoundname")): c for c in self.compounds.values()}
        self.problems: list[str] = []

    def inner(self, compound: Element) -> list[Element]:
        """What it declares in public."""
        references = [*compound.findall("innerclass"), *compound.findall("innerconcept")]
        types = [
            self.compounds[reference.attrib["refid"]]
            for reference in references
            if reference.get("prot", "public") == "public"
        ]
        return sorted([*types, *compound.findall(".//memberdef[@prot='public']")], key=place_of)

    def inherited(self, compound: Element) -> list[Element]:
        """The members of its bases in `detail`, which users know only as its own."""
        bases = (text_of(base) for base in compound.findall("basecompoundref[@prot='public']"))
        names = ("cubist::" + base.removeprefix("cubist::").partition("<")[0] for base in bases)
        return [member for name in names if "::detail::" in name for member in self.offered(name)]

    def offered(self, class_name: str) -> list[Element]:
        constructor = class_name.rpartition("::")[2]
        members = self.inner(self.named[class_name])
        return [
            member
            for member in members
            if name_of(member) != constructor
            and not is_plumbing(member, name_of(member), constructor)
        ]

    def documented(self, declaration: Element, name: str, near: Element) -> str:
        text = comment_of(declaration)
        if not text:
            self.problems.append("{}:{}: {} has no comment".format(*place_of(near), name))
        return text

    def entry(self, declaration: Element, scope: str, code: str) -> Entry:
        name = name_of(declaration)
        short = name if name.startswith("std::") else re.sub(r"(?<=\w)<.*>$", "", name)
        text = self.documented(declaration, scope + short, declaration)
        entry = Entry(scope, [short], [Overloads([code], text)])
        for value in declaration.findall("enumvalue"):
            text = self.documented(value, f"{short}::{name_of(value)}", declaration)
            entry.rows.append(Row(name_of(value), text))
        if short in FUNCTION_OBJECTS and not scope:
            members = self.offered(FUNCTION_OBJECTS[short])
            entry.members = self.entries(members, f"{short}<kernel>.")
        elif declaration.get("kind") in ("class", "struct") and not name.startswith("std::"):
            self.add_members(entry, declaration)
        return entry

    def add_members(self, entry: Entry, compound: Element) -> None:
        owner = entry.names[0]
        others = []
        for member in [*self.inner(compound), *self.inherited(compound)]:
            name = name_of(member)
            if member.get("kind") == "variable":
                text = self.documented(member, f"{owner}::{name}", member)
                entry.rows.append(Row(name, text, text_of(member.find("type")), value_of(member)))
            elif name == "operator==" and not comment_of(member):
                entry.overloads[0].text += "\n\nIt has `==` and `!=`."
            else:
                others.append(member)
        entry.members = self.entries(others, f"{entry.scope}{owner}::", owner)

    def entries(self, declarations: Iterable[Element], scope: str, owner: str = "") -> list[Entry]:
        """An overload without a comment shares the one above it."""
        entries: list[Entry] = []
        for declaration in declarations:
            name, text = name_of(declaration), comment_of(declaration)
            if not text and is_plumbing(declaration, name, owner):
                continue
            code = signature(declaration, name)
            for internal, public in BASE_NAMES.get(owner, {}).items():
                code = re.sub(rf"\b{internal}\b", public, code)
            last = entries[-1] if entries else Entry(scope, [], [Overloads([], "")])
            is_overload = name in last.names
            if text == last.overloads[-1].text if text else is_overload:
                last.names += [] if is_overload else [name]
                last.overloads[-1].signatures.append(code)
            elif is_overload:
                last.overloads.append(Overloads([code], text))
            else:
                entries.append(self.entry(declaration, scope, code))
        return entries

    def headers(self, include: Path) -> dict[str, Header]:
        scopes = {
            "".join(f"{part}::" for part in namespace.split("::")[1:]): self.inner(compound)
            for namespace, compound in self.named.items()
            if namespace in PUBLIC_NAMESPACES
        }
        # A class template that is only declared is described by its specialisation.
        for declarations in scopes.values():
            specialised = {name_of(d).partition("<")[0] for d in declarations if "<" in name_of(d)}
            declarations[:] = [
                d
                for d in declarations
                if d.tag == "memberdef"
                or name_of(d) not in specialised
                or d.find("sectiondef") is not None
            ]
        scopes[""] += [c for name, c in self.named.items() if name.startswith("std::numeric")]
        headers = {}
        for file in (c for c in self.compounds.values() if c.get("kind") == "file"):
            path = place_of(file)[0]
            entries = [
                entry
                for scope, declarations in scopes.items()
                for entry in self.entries(
                    sorted((d for d in declarations if place_of(d)[0] == path), key=place_of), scope
                )
            ]
            if "/detail/" not in path:
                private = re.findall(r"#undef (\w+)", (include / path).read_text())
                macros = file.findall(".//memberdef[@kind='define']")
                entries += self.entries((m for m in macros if name_of(m) not in private), "")
            if entries:
                headers[path] = Header(self.documented(file, "the @file", file), entries)
        return headers


def read(include: Path) -> dict[str, Header]:
    """The headers that declare public names, by their paths in `include`."""
    with tempfile.TemporaryDirectory() as output:
        settings = Path(__file__).with_name("Doxyfile").read_text()
        settings += f'INPUT = .\nINCLUDE_PATH = .\nOUTPUT_DIRECTORY = "{output}"\n'
        doxygen = subprocess.run(
            ["doxygen", "-"], input=settings, cwd=include, capture_output=True, text=True
        )
        if doxygen.returncode != 0:
            raise ApiError(f"Doxygen failed:\n{doxygen.stderr}")
        reader = Reader(Path(output, "xml"))
    headers = reader.headers(include)
    if reader.problems:
        raise ApiError("\n".join(["The reference is incomplete:", *reader.problems]))
    return headers

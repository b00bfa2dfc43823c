"""MkDocs' hooks. They gather the manual from the repository, and add the API reference."""

import html
import json
import posixpath
import re
from pathlib import Path

import api
import reference
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page
from mkdocs.utils import get_relative_url

ROOT = Path(__file__).resolve().parents[2]
MANUAL = [*ROOT.glob("*.md"), *(file for file in ROOT.glob("docs/**/*") if file.is_file())]
FENCED = re.compile(r"^( *```)(\S*).*\n((?:.*\n)*? *```)$", re.MULTILINE)
# The first alternatives skip code, in which `[](F32 x)` is no link.
LINK = re.compile(r"^ *```(?s:.*?)```|`[^`]*`|\]\((?![a-z]+:)([^)#\s]+)(#[^)\s]*)?\)", re.MULTILINE)
# A code span, or a type in highlighted code. The first alternative skips links and headings.
NAME = re.compile(r'<(a|h\d)\b(?s:.*?)</\1>|<code>([^<]*)</code>|<span class="n">([A-Z]\w+)</span>')
LANGUAGES = {".cpp": "cpp", ".hpp": "cpp", ".cu": "cuda", ".py": "python", ".sh": "sh"}

# Template parameters, or types in other scopes, have these names too.
AMBIGUOUS = {"Function", "Number", "Reduction"}

links: dict[str, str] = {}


def listing(path: str) -> str:
    """A page for a source file or a folder that the manual links to."""
    source = ROOT / path
    if source.is_dir():
        text = "\n".join(sorted(item.name + "/" * item.is_dir() for item in source.iterdir()))
    else:
        text = source.read_text()
    language = LANGUAGES.get(source.suffix, "text")
    return f"---\nsearch: {{exclude: true}}\n---\n# `{path}`\n\n````{language}\n{text}\n````\n"


def adapted(page: Path, sources: set[str]) -> str:
    """GitHub's Markdown as MkDocs takes it. Adds the source files that it links to."""

    def to_listing(link: re.Match[str]) -> str:
        target = (page.parent / (link[1] or page.name)).resolve()
        if target in MANUAL or not target.exists():  # MkDocs reports the latter
            return link[0]
        sources.add(str(target.relative_to(ROOT)))
        return f"]({link[1].rstrip('/')}.source.md)"

    # A block's name, after its language, is for the tests. In a table, GitHub's code escapes bars.
    text = FENCED.sub(r"\1\2\n\3", page.read_text())
    text = re.sub(r"`[^`\n]*`", lambda code: code[0].replace(r"\|", "|"), text)
    return LINK.sub(to_listing, text)


def on_config(config: MkDocsConfig) -> None:
    config.nav.append({"API reference": ["reference/index.md", *reference.navigation()]})


def on_files(files: Files, config: MkDocsConfig) -> None:
    try:
        generated = reference.Reference(api.read(ROOT / "include"))
    except api.ApiError as error:
        raise PluginError(str(error)) from error
    links.update(generated.links)
    for path, text in generated.pages.items():
        files.append(File.generated(config, path, content=text))

    sources: set[str] = set()
    for file in MANUAL:
        content = adapted(file, sources) if file.suffix == ".md" else file.read_bytes()
        files.append(File.generated(config, str(file.relative_to(ROOT)), content=content))
    for path in sorted(sources):
        page = File.generated(config, f"{path}.source.md", content=listing(path))
        page.inclusion = InclusionLevel.NOT_IN_NAV
        files.append(page)


def on_page_markdown(markdown: str, **_: object) -> str:
    return markdown.replace("<!-- topics -->", reference.contents())


def on_page_content(content: str, page: Page, **_: object) -> str:
    """Links public names in code spans to their entries, and so the types in signatures."""
    in_reference = page.file.src_uri.startswith("reference/")

    def linked(match: re.Match[str]) -> str:
        name = re.sub(r"(<[\w ]+>)?(\(\))?$", "", html.unescape(match[2] or match[3] or ""))
        # A plain word, such as `all` or `range`, often means something else.
        is_distinct = re.search(r"[A-Z_:]", name) and name not in AMBIGUOUS
        target = links.get(name) or links.get(f"kernels::{name}")
        if not target or not is_distinct or (match[3] and not in_reference):
            return match[0]
        path, anchor = target.split("#")
        url = get_relative_url(posixpath.splitext(path)[0] + ".html", page.url)
        return f'<a class="name" href="{url}#{anchor}">{match[0]}</a>'

    return NAME.sub(linked, content)


def on_post_build(config: MkDocsConfig) -> None:
    site = Path(config.site_dir)
    (worker,) = site.glob("assets/javascripts/workers/search.*.js")
    # lunr would cut the query split-K in two, whatever the separator of the index.
    worker.write_text(worker.read_text() + "\nlunr.QueryLexer.termSeparator = /\\s/;\n")
    # A page that is opened as a file may start a worker only from text that it holds.
    (site / "search/iframe-worker.js").write_text(
        f"const searchWorker = new Blob([{json.dumps(worker.read_text())}]);\n"
        'if (location.protocol === "file:") window.Worker = class extends Worker {\n'
        "  constructor() { super(URL.createObjectURL(searchWorker)); }\n"
        "};\n"
    )

"""The pages of the API reference, as Markdown."""

import re
from collections import Counter

from api import ApiError, Entry, Header, Row

# The topics, their pages, and the headers on each, in the order of reading.
TOPICS = {
    "Kernel language": {
        "Scalars": "lang/scalar detail/operand detail/limits",
        "Vectors": "lang/vec lang/vec3",
        "Complex numbers": "lang/complex",
        "Casts and select": "lang/cast",
        "Positions": "lang/position lang/cube_shape",
        "Control flow": "lang/control lang/switch lang/optional lang/variant",
        "Slices and arrays": "lang/slice lang/array",
        "Structs": "lang/struct_slice detail/aggregate host_struct runtime/struct_of_arrays",
        "Sampling": "lang/sampler",
        "Tensors and layouts": "lang/tensor lang/view lang/layout lang/divisor",
        "Comptime and functors": "lang/comptime lang/function",
        "Math functions": "lang/math lang/float_parts",
        "Float modes": "lang/math_mode",
        "Barriers": "lang/sync",
        "Atomics": "lang/atomic",
        "Plane operations": "lang/plane",
        "Printing and assertions": "lang/print",
        "Tiles": "lang/tiling lang/tile lang/tile_memory",
        "Tensor cores": "lang/plane_matrix",
        "cp.async and TMA": "lang/copy_async lang/box_copy lang/shared_tile",
        "mbarriers and clusters": "lang/barriers lang/cluster",
        "wgmma": "lang/warpgroup",
        "Inline PTX": "lang/inline_ptx",
    },
    "Host runtime": {
        "Devices": "runtime/device",
        "Targets and features": "target",
        "Types": "type element host_element small_float",
        "Buffers and transfers": "runtime/buffer runtime/transfer",
        "Host tensors": "runtime/any_tensor runtime/dimensions",
        "Launches": "runtime/launch runtime/grid",
        "Streams and graphs": "runtime/stream runtime/graph",
        "Interop": "runtime/interop",
        "Graphics interop": "vulkan",
        "Autotuning": "runtime/tuner runtime/lazy_tuner",
        "Disk cache": "runtime/cache",
        "Profiling": "runtime/profile",
        "Errors": "error location",
        "Attributes": "export",
    },
    "Kernel library": {
        "Elementwise": "kernels/map",
        "Reductions and scans": "kernels/reduce",
        "Softmax and norms": "kernels/normalize",
        "Sorting and indexing": "kernels/sort kernels/gather kernels/histogram",
        "Random numbers": "kernels/random kernels/sample",
        "Compaction and sparse data": "kernels/irregular",
        "Matmul and attention": "kernels/matmul kernels/attention",
        "Quantisation": "kernels/quantize",
        "Convolution and resampling": "kernels/convolution kernels/resample",
        "Fourier transforms": "kernels/fft",
        "Cube-wide reductions": "kernels/cube",
        "Portable GEMM parts": "kernels/tile_stream kernels/register_tile",
        "Hopper GEMM parts": "kernels/stage_ring kernels/box_writer",
    },
    "Collectives": {"Communicators": "collectives"},
    "Export": {"Compiling ahead of time": "compile"},
}


def path_of(title: str) -> str:
    return f"reference/{re.sub(r'[^a-z]+', '-', title.lower())}.md"


def table(rows: list[Row]) -> str:
    """Neighbours that are alike in all but their names share a line."""
    lines: list[list[str]] = []
    for row in rows:
        cells = [f"`{row.type}`", f"`{row.default}`" if row.default else ""] if row.type else []
        cells.append(" ".join(row.text.split()))
        if lines and lines[-1][1:] == cells:
            lines[-1][0] += f", `{row.name}`"
        else:
            lines.append([f"`{row.name}`", *cells])
    head = ["Member", "Type", "Default", "Meaning"] if rows[0].type else ["Enumerator", "Meaning"]
    lines = [head, ["---"] * len(head), *lines]
    if rows[0].type and not any(row.default for row in rows):
        lines = [line[:2] + line[3:] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


class Reference:
    def __init__(self, headers: dict[str, Header]) -> None:
        self.pages: dict[str, str] = {}  # by path
        self.links: dict[str, str] = {}  # from a name as it is written, to its page and anchor
        self.anchors: Counter[str] = Counter()
        unplaced = dict(headers)
        for pages in TOPICS.values():
            for title, names in pages.items():
                paths = [f"cubist/{name}.hpp" for name in names.split()]
                self.add_page(title, {path: unplaced.pop(path) for path in paths})
        if unplaced:
            raise ApiError(f"Add {', '.join(unplaced)} to TOPICS in {__file__}")

    def add_page(self, title: str, headers: dict[str, Header]) -> None:
        page = path_of(title)
        blocks = [f"# {title}"]
        for path, header in headers.items():
            origin = "cubist/cubist.hpp" if "/detail/" in path else path
            blocks.append(f'<div class="header" markdown>\n`<{origin}>`{{.include}}')
            blocks.append(f"{header.text}\n</div>")
            for entry in header.entries:
                blocks += self.section(entry, page, 2)
        self.pages[page] = "\n\n".join(blocks) + "\n"

    def section(self, entry: Entry, page: str, level: int) -> list[str]:
        full_name = entry.scope + entry.names[0]
        anchor = re.sub(r"\W+", "-", full_name).strip("-")
        self.anchors[page + anchor] += 1
        if self.anchors[page + anchor] > 1:
            anchor += f"-{self.anchors[page + anchor]}"
        names = [*entry.names, *(f"{entry.names[0]}::{row.name}" for row in entry.rows)]
        for name in names:
            self.links.setdefault(entry.scope + name, f"{page}#{anchor}")

        heading = ", ".join(f"`{name}`" for name in [full_name, *entry.names[1:]])
        blocks = [f"{'#' * level} {heading} {{#{anchor} .entry}}"]
        for overloads in entry.overloads:
            blocks.append(
                "\n".join(["```{.cpp .signatures}", *dict.fromkeys(overloads.signatures), "```"])
            )
            blocks.append(overloads.text)
        if entry.rows:
            blocks.append(f'<div class="members" markdown>\n{table(entry.rows)}\n</div>')
        for member in entry.members:
            blocks += self.section(member, page, level + 1)
        return blocks


def navigation() -> list[dict[str, list[str]]]:
    return [{topic: [path_of(title) for title in pages]} for topic, pages in TOPICS.items()]


def contents() -> str:
    """For the reference's first page."""
    return "\n".join(
        f"| {topic} | {', '.join(f'[{title}](../{path_of(title)})' for title in pages)} |"
        for topic, pages in TOPICS.items()
    )

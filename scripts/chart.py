"""Draws the ratios in the output of `cubist-bench --json` as an SVG bar chart."""

import argparse
import json
import sys
from dataclasses import dataclass
from xml.etree import ElementTree

LABEL_WIDTH = 250
PLOT_WIDTH = 420
NOTE_WIDTH = 230
ROW_HEIGHT = 22
TOP = 62
# Longer bars are cut off, so that those near the peer's speed can be told apart.
LARGEST_RATIO = 1.4


@dataclass(frozen=True)
class Bar:
    label: str
    ratio: float
    target: float
    note: str


def add(parent: ElementTree.Element, tag: str, text: str = "", **attributes: object) -> None:
    spelled = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    ElementTree.SubElement(parent, tag, spelled).text = text


def x_of(ratio: float) -> int:
    return LABEL_WIDTH + round(PLOT_WIDTH * min(ratio, LARGEST_RATIO) / LARGEST_RATIO)


def draw(title: str, bars: list[Bar]) -> str:
    width = LABEL_WIDTH + PLOT_WIDTH + NOTE_WIDTH
    bottom = TOP + ROW_HEIGHT * len(bars)
    svg = ElementTree.Element(
        "svg",
        {
            "xmlns": "http://www.w3.org/2000/svg",
            "viewBox": f"0 0 {width} {bottom + 12}",
            "font-family": "sans-serif",
            "font-size": "12",
        },
    )
    add(svg, "rect", width="100%", height="100%", fill="white")
    add(svg, "text", title, x=12, y=22, font_size=15, font_weight="bold")
    legend = "Cubist's speed over the peer's. A tick marks the target; a red bar misses it."
    add(svg, "text", legend, x=12, y=40, fill="#555")
    for number, bar in enumerate(bars):
        y = TOP + ROW_HEIGHT * number
        colour = "#3b78b8" if bar.ratio >= bar.target else "#c8553d"
        add(svg, "text", bar.label, x=LABEL_WIDTH - 8, y=y + 14, text_anchor="end")
        length = x_of(bar.ratio) - LABEL_WIDTH
        add(svg, "rect", x=LABEL_WIDTH, y=y + 3, width=length, height=15, fill=colour)
        add(svg, "rect", x=x_of(bar.target) - 1, y=y + 1, width=2, height=19, fill="black")
        add(svg, "text", bar.note, x=LABEL_WIDTH + PLOT_WIDTH + 8, y=y + 14)
    add(svg, "line", x1=x_of(1), x2=x_of(1), y1=TOP - 2, y2=bottom, stroke="#888")
    add(svg, "text", "the peer", x=x_of(1), y=TOP - 6, text_anchor="middle", fill="#555")
    ElementTree.indent(svg)
    return ElementTree.tostring(svg, encoding="unicode")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("title", help="The hardware's name is added to it")
    parser.add_argument("files", nargs="+", type=argparse.FileType(), help="Arrays of rows")
    arguments = parser.parse_args()
    # Rows without a target are for interest only, and budgets have no peer.
    rows = [
        row
        for file in arguments.files
        for row in json.load(file)
        if row["target"] > 0 and row["peer"] != "budget"
    ]
    if not rows:
        sys.exit("chart: there is no row with a peer and a target")
    bars = [
        Bar(
            row["name"] + ("" if row["device"] == rows[0]["device"] else f" ({row['device']})"),
            row["ratio"],
            row["target"],
            f"{row['ratio']:.2f}\N{MULTIPLICATION SIGN} {row['peer']}",
        )
        for row in rows
    ]
    print(draw(f"{arguments.title}, {rows[0]['hardware']}", bars))


if __name__ == "__main__":
    main()

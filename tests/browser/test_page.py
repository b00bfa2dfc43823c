"""usage: test_page.py WEB PHOTO

The page that WEB writes, in Chromium, against PHOTO on the cpu device.
"""

import json
import os
import random
import struct
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import chromium

# Width, height, and whether it has invisible pixels. None fills its last tile.
PICTURES = {"opaque": (517, 301, False), "holes": (131, 70, True), "dot": (1, 1, False)}


def noisy_gradient(width: int, height: int, has_holes: bool) -> bytes:
    """A PNG of low contrast, which both the blur and the equalisation change by many levels."""
    dice = random.Random(width)
    rows = bytearray()
    for y in range(height):
        rows.append(0)
        for x in range(width):
            colour = (60 + 80 * x // width, 70 + 60 * y // height, 90)
            rows.extend(level + dice.randrange(40) for level in colour)
            rows.append(0 if has_holes and dice.random() < 0.3 else 255)
    header = struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND")
    )


def main() -> None:
    chromium.skip_if_absent()
    web, photo = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        site = Path(folder)
        subprocess.run([web, site], check=True, stdout=subprocess.DEVNULL)
        for name, shape in PICTURES.items():
            (site / f"{name}.png").write_bytes(noisy_gradient(*shape))
            on_cpu = os.environ | {"CUBIST_DEVICE": "cpu"}
            subprocess.run([photo, f"{name}.png"], check=True, cwd=site, env=on_cpu)
        (site / "pictures.json").write_text(json.dumps(list(PICTURES)))
        seen = chromium.run("drive_page.js", site, seconds=180)
    print(json.dumps(seen, indent=2))

    assert seen["fractalLevels"] > 100
    for name, (width, height, _) in PICTURES.items():
        shown = seen["pictures"][name]
        assert shown["state"] == "done"
        assert f"{name}.png: {width} \N{MULTIPLICATION SIGN} {height}" in shown["text"]
        assert shown["difference"] <= 1
    assert seen["noPicture"]["state"] == "failed"
    assert "<b>notes</b>.png. It is not a picture" in seen["noPicture"]["text"]
    assert seen["noPicture"]["elements"] == 0
    assert seen["noWebGpu"]["state"] == "failed"
    assert "needs WebGPU" in seen["noWebGpu"]["text"]


if __name__ == "__main__":
    main()

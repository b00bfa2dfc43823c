"""A model's weights, from files in the safetensors format."""

import os
from typing import Any

from cubist._lang.values import (
    BF16,
    E4M3,
    E5M2,
    F16,
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    Bool,
)
from cubist._runtime.buffer import Buffer, upload
from cubist._runtime.device import Place
from cubist.errors import ArgumentError

_TYPES: dict[str, Any] = {
    **{x.__name__: x for x in (F16, BF16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64)},
    **{"BOOL": Bool, "F8_E4M3": E4M3, "F8_E5M2": E5M2},
}


def load_safetensors(
    path: str | os.PathLike[str], device: Place | str | None = None
) -> dict[str, Buffer]:
    """The tensors of a file, or of a model's folder with its shards, in their own types.

    It needs the package `safetensors`.
    """
    # Most programs need none of these, which would slow `import cubist`.
    import json
    from pathlib import Path

    import numpy
    import safetensors

    files = [Path(path)]
    if files[0].is_dir():
        index, names = Path(path, "model.safetensors.index.json"), {"model.safetensors"}
        if index.exists():
            names = set(json.loads(index.read_bytes())["weight_map"].values())
        files = [Path(path, name) for name in sorted(names)]
    buffers = {}
    for file in files:
        try:
            tensors = safetensors.deserialize(file.read_bytes())
        except safetensors.SafetensorError as error:
            raise ArgumentError(f"{file}: {error}") from None
        for name, tensor in tensors:
            if tensor["dtype"] not in _TYPES:
                raise ArgumentError(f"{file}: {name} holds {tensor['dtype']}, which Cubist lacks")
            raw = upload(numpy.frombuffer(tensor["data"], numpy.uint8), device)
            buffers[name] = raw.reinterpreted(_TYPES[tensor["dtype"]]).reshape(tensor["shape"])
    return buffers

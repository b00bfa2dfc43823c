"""Takes a DLPack capsule from a library that offers no quicker way."""

import sys
from typing import Any

# DLPack's name for the default stream, on kDLCUDA, kDLROCM and kDLCUDAManaged.
_DEFAULT_STREAMS = {2: 1, 10: 0, 13: 1}


def is_array(value: object) -> bool:
    return hasattr(type(value), "__dlpack__")


def _current_stream(library: str, device: int) -> int | None:
    if library == "torch":
        return int(sys.modules["torch"].cuda.current_stream(device).cuda_stream)
    if library == "cupy":
        return int(sys.modules["cupy"].cuda.get_current_stream(device).ptr)
    return None


def is_torchs_own_stream(device: int, handle: int) -> bool:
    """PyTorch never destroys those. An `ExternalStream` has its handle as its id."""
    stream = sys.modules["torch"].cuda.current_stream(device)
    return bool(stream.cuda_stream == handle and getattr(stream, "stream_id", handle) != handle)


def write_announcer(kind: type) -> object:
    """For PyTorch's tensors, a function that takes a tuple of them. For other arrays, None."""
    torch = sys.modules.get("torch")
    if torch is None or not issubclass(kind, torch.Tensor):
        return None
    try:
        torch._C._increment_version(())
    except (AttributeError, RuntimeError, TypeError):
        return lambda tensors: torch.autograd.graph.increment_version(*tensors)
    return torch._C._increment_version  # what the public function calls


def export(array: Any, name: str) -> tuple[object, int | None, bool]:
    """The capsule, its library's GPU stream if that is known, and whether it is immutable."""
    if not is_array(array):
        raise TypeError(f"{name} needs an array, but was given {type(array).__name__}")
    libraries = {kind.__module__.partition(".")[0] for kind in type(array).__mro__}
    library = next(iter(libraries & {"torch", "cupy", "jaxlib", "jax"}), "")
    if library == "torch":
        if array.is_neg() or array.is_conj():
            raise ValueError(f"{name} is a lazy view: call resolve_neg() and resolve_conj() on it")
        array = array.detach()
    try:
        kind, device = array.__dlpack_device__()
        has_streams = kind in _DEFAULT_STREAMS
        stream = _current_stream(library, device) if has_streams else None
        options = {"stream": stream or _DEFAULT_STREAMS[kind]} if has_streams else {}
        try:
            capsule = array.__dlpack__(max_version=(1, 1), **options)
        except TypeError:  # it is from before DLPack 1.0
            capsule = array.__dlpack__(**options)
    except (AttributeError, BufferError, RuntimeError, ValueError) as error:
        raise TypeError(f"{name} cannot be shared through DLPack: {error}") from None
    return capsule, stream, library.startswith("jax")

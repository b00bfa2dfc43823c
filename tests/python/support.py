import contextlib
import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import cubist as cb


@cb.kernel
def _each(function: cb.Comptime, out: cb.Slice, *columns):
    i = cb.absolute_pos()
    if i < out.size():
        out[i] = function(*(column[i] for column in columns))


def on_device(function, dtype, *columns):
    out = np.zeros(len(columns[0]), dtype)
    _each[cb.Grid(1, len(out))](function, out, *columns)
    return out


def agrees(function, *columns, dtype=np.int32, rtol=0):
    """The function must give in a kernel what it gives in Python, on each row of the columns."""
    kinds = {"i": np.int32, "f": np.float32}
    arrays = [
        np.array(x, None if hasattr(x, "dtype") else kinds[np.array(x).dtype.kind]) for x in columns
    ]
    expected = np.array([function(*row) for row in zip(*(x.tolist() for x in arrays), strict=True)])
    np.testing.assert_allclose(
        on_device(function, dtype, *arrays), expected.astype(dtype), rtol=rtol
    )


@contextlib.contextmanager
def refused(kind, *phrases):
    """The error must have these phrases, and name the latest `# here` of the test, if any."""
    with pytest.raises(kind) as caught:
        yield
    for phrase in phrases:
        assert phrase in str(caught.value)
    caller = inspect.stack()[2]
    lines = Path(caller.filename).read_text().splitlines()
    own = range(caller.frame.f_code.co_firstlineno, caller.lineno)
    if marked := [number for number in own if lines[number - 1].endswith("# here")]:
        assert re.match(
            rf"{re.escape(Path(caller.filename).name)}:{marked[-1]}:", str(caught.value)
        )


def run_once(function, *arguments):
    cb.kernel(function)[cb.Grid()](*arguments)

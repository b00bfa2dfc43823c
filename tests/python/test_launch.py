"""Arguments, arrays, and what makes a kernel compile again."""

import argparse
import collections
import dataclasses
import gc
import linecache
import os
import re
import runpy
import subprocess
import sys
import threading
import types
import weakref

import numpy as np
import pytest
from support import refused

import cubist as cb


@cb.kernel
def saxpy(a: cb.F32, x: cb.Slice[cb.F32], y: cb.Slice[cb.F32]):
    i = cb.absolute_pos()
    if i < y.size():
        y[i] += a * x[i]


def test_host_arrays_and_buffers_mix(device):
    x, y = np.arange(1000, dtype=np.float32), np.ones(1000, np.float32)
    x.flags.writeable = False
    saxpy[cb.cover(len(y))](0.5, x, y)
    np.testing.assert_array_equal(y, 1 + x / 2)
    on_device = cb.upload(y)
    saxpy[cb.cover(len(y))](y=on_device, x=x, a=np.float64(2))
    np.testing.assert_array_equal(on_device.numpy(), 1 + 2.5 * x)


def test_host_arrays_that_overlap_still_do_on_the_device(device):
    @cb.kernel
    def relay(a: cb.Slice[cb.I32], b: cb.Slice[cb.I32]):
        a[1] = 7
        b[1] = b[0] + 1

    x = np.zeros(3, np.int32)
    relay[cb.Grid()](x[:2], x[1:])
    assert x.tolist() == [0, 7, 8]


def test_empty_arrays(device):
    x = np.zeros(0, np.float32)
    saxpy[cb.cover(1)](1, x, x)
    assert cb.upload(x).numpy().shape == (0,)


def test_a_wrong_argument_names_its_parameter(check):
    x = np.zeros(4, np.float32)
    frozen = np.frombuffer(bytes(16), np.float32)
    launch = saxpy[cb.cover(4)]
    for kind, arguments, phrase in [
        (TypeError, ("1", x, x), "`a` needs F32, but was given str"),
        (TypeError, (1, x.astype(float), x), "`x` needs an array of F32, but this one holds F64"),
        (TypeError, (1, [1.0], x), "`x` needs an array, but was given list"),
        (TypeError, (1, x.astype(">f4"), x), "`x` cannot be shared"),
        (TypeError, (1, x), "missing a required argument: 'y'"),
        (ValueError, (1, x, frozen), "`y` is written, but the array is read-only"),
        (ValueError, (1, x, x[::2]), "`y` is not contiguous"),
        (ValueError, (1, x[::-1], x), "`x`"),
        (ValueError, (1, cb.upload(x, "cpu"), x), "`x` is on cpu, but the call is on check"),
    ]:
        with refused(kind, phrase):
            launch(*arguments)
    assert not frozen.any()


def test_a_read_only_output_is_refused_at_the_first_launch_too(check):
    @cb.kernel
    def fill(out: cb.Slice[cb.U8]):
        out[0] = 1

    with refused(ValueError, "`out`", "read-only"):
        fill[cb.Grid()](np.frombuffer(bytes(1), np.uint8))


@dataclasses.dataclass
class Affine:
    scale: cb.F32
    shifts: cb.Slice[cb.F32]
    negates: cb.Comptime[bool] = False

    def __call__(self, x, i):
        return (-x if self.negates else x) * self.scale + self.shifts[i]


def test_structs_functions_and_optional_arrays_as_arguments(device):
    @cb.kernel
    def transform(x, function, mask: cb.Slice[cb.Bool] | None = None):
        i = cb.unit_pos()
        if mask is None or mask[i]:
            x[i] = function(x[i], i)

    x, shifts = np.ones(2, np.float32), np.array([10, 20], np.float32)
    transform[cb.Grid(1, 2)](x, Affine(2, shifts))
    transform[cb.Grid(1, 2)](x, Affine(1, shifts, True), np.array([True, False]))
    transform[cb.Grid(1, 2)](x, lambda value, i: value + shifts[i])
    assert x.tolist() == [8, 42]


def compiles(device, launch):
    before = device.statistics()
    launch()
    after = device.statistics()
    return (
        after.kernels_compiled
        + after.kernels_loaded
        - before.kernels_compiled
        - before.kernels_loaded
    )


def test_only_comptime_values_and_types_compile_again(check):
    @cb.kernel
    def fill(out: cb.Slice, value, count: cb.Comptime[int], sizes: cb.Comptime = (1,)):
        for k in range(count):
            out[k] = value * sum(sizes)

    out, sizes = np.zeros(3, np.float32), [1, 2]
    launch = fill[cb.Grid()]
    assert compiles(check, lambda: launch(out, 1.0, 2)) == 1
    assert compiles(check, lambda: launch(out, 2.0, 2)) == 0
    assert compiles(check, lambda: launch(out, 2.0, 3, sizes)) == 1
    sizes[1] = 4
    assert compiles(check, lambda: launch(out, 2.0, 3, sizes)) == 1
    assert out.tolist() == [10] * 3


SCALE = 1
TABLE = [1, 2]
WEIGHTS = np.array([1.0, 2.0])
SETTINGS = types.SimpleNamespace(offset=0, unused=0)


class Limits:
    least = 0


def helper(x):
    return x * SCALE + TABLE[-1] + WEIGHTS[0] + SETTINGS.offset + Limits.least


def test_a_change_to_anything_that_a_kernel_sees_compiles_it_again(check, monkeypatch):
    bias = 0

    @cb.kernel
    def compute(out: cb.Slice[cb.F32]):
        out[0] = helper(cb.F32(3)) + bias

    def expect(count):
        out = np.zeros(1, np.float32)
        assert compiles(check, lambda: compute[cb.Grid()](out)) == count
        assert out[0] == helper(3) + bias

    expect(1)
    expect(0)
    bias = 5
    expect(1)
    bias = 0
    expect(0)
    for change in [
        lambda: monkeypatch.setitem(globals(), "SCALE", 2),
        lambda: TABLE.append(7),
        lambda: WEIGHTS.fill(4),
        lambda: monkeypatch.setattr(SETTINGS, "offset", 9),
        lambda: monkeypatch.setattr(Limits, "least", 3),
        lambda: monkeypatch.setitem(globals(), "helper", lambda x: x + 1),
    ]:
        change()
        expect(1)
    SETTINGS.unused += 1
    expect(0)


def test_an_attribute_that_an_argument_names_is_watched(check):
    settings, out = types.SimpleNamespace(gain=2), np.zeros(1, np.int32)

    @cb.kernel
    def look_up(out: cb.Slice[cb.I32], name: cb.Comptime[str]):
        out[0] = getattr(settings, name)

    for settings.gain in (2, 3):
        look_up[cb.Grid()](out, "gain")
        assert out[0] == settings.gain


class Tunable:
    scale = 1


def test_changes_to_new_attributes_libraries_objects_and_defaults(check, monkeypatch):
    tunable, options, queue = Tunable(), argparse.Namespace(step=1), collections.deque([1])

    def value(extra=0):
        return tunable.scale + options.step + queue[0] + extra + int(os.environ.get("A_SHIFT", 0))

    @cb.kernel
    def compute(out: cb.Slice[cb.I32]):
        out[0] = value()

    out = np.zeros(1, np.int32)
    for change in [
        lambda: None,
        lambda: setattr(tunable, "scale", 2),
        lambda: setattr(options, "step", 2),
        lambda: queue.appendleft(2),
        lambda: setattr(value, "__defaults__", (1,)),
        lambda: monkeypatch.setenv("A_SHIFT", "1"),
    ]:
        change()
        compute[cb.Grid()](out)
        assert out[0] == value()


def test_a_method_and_numpys_types_as_annotations(check):
    class Shifter:
        @cb.kernel
        def shift(self, x: cb.Slice[np.float64], by: np.float64):
            x[0] += by

    x = np.zeros(1)
    Shifter().shift[cb.Grid()](x, 0.1)
    assert x[0] == 0.1


def test_python_ends_cleanly_while_a_daemon_thread_launches(tmp_path):
    file = tmp_path / "daemon.py"
    file.write_text(
        "import threading, cubist as cb\n"
        "@cb.kernel\n"
        "def count(x): x[0] += 1\n"
        "x, started = cb.zeros(1, cb.I32, 'cpu'), threading.Event()\n"
        "def work():\n"
        "    while True: count[cb.Grid()](x); started.set()\n"
        "threading.Thread(target=work, daemon=True).start()\n"
        "started.wait()\n"
    )
    assert subprocess.run([sys.executable, file], timeout=120).returncode == 0


def test_lambdas_on_one_line_are_told_apart(check):
    @cb.kernel
    def apply(x, function):
        x[0] = function(x[0])

    x = np.ones(1, np.int32)
    for function in (lambda v: v + 2 if v else 0, lambda v: v * 2 if v else 0):
        apply[cb.Grid()](x, function)
    assert x[0] == 6


def test_a_notebooks_cells_have_no_files(check, monkeypatch):
    scope = {"cb": cb, "__name__": "__main__"}

    def run_cell(number, text):
        name = f"<ipython-input-{number}>"
        monkeypatch.setitem(linecache.cache, name, (len(text), None, text.splitlines(True), name))
        exec(compile(text, name, "exec"), scope)

    x = np.ones(1, np.int32)
    run_cell(1, "@cb.kernel\ndef apply(x):\n    x[0] = step(x[0])\n")
    for number, factor in ((2, 3), (3, 5)):
        run_cell(number, f"def step(v):\n    return v * {factor} if v > 0 else 0\n")
        scope["apply"][cb.Grid()](x)
    assert x[0] == 15


def test_a_file_that_was_edited_after_loading_is_not_compiled(check, tmp_path):
    file = tmp_path / "edited.py"
    file.write_text("def step(x):\n    return x + 1\n")
    step = runpy.run_path(str(file))["step"]
    file.write_text("def step(x):\n    return x + 2\n")

    @cb.kernel
    def apply(x):
        x[0] = step(x[0])

    with refused(cb.KernelError, "edited.py:1", "load it again"):
        apply[cb.Grid()](np.ones(1, np.int32))


def test_an_array_is_let_go_after_its_launch(device):
    x = np.ones(4, np.float32)
    saxpy[cb.cover(4)](1, x, x)
    alive = weakref.ref(x)
    del x
    gc.collect()
    assert alive() is None


def test_threads_record_and_launch_at_once():
    @cb.kernel
    def add(x: cb.Slice[cb.I32], amount: cb.Comptime[int]):
        for _ in range(x[1]):
            x[0] += amount

    def work(x, number):
        for k in range(20):
            add[cb.Grid(), "cpu"](x, k % 2 + number)

    arrays = [np.array([0, 2], np.int32) for _ in range(4)]
    threads = [threading.Thread(target=work, args=(x, k // 2)) for k, x in enumerate(arrays)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [x[0] for x in arrays] == [20, 20, 60, 60]


def test_other_threads_run_during_a_launch():
    @cb.kernel
    def wait(flags: cb.Slice[cb.Atomic[cb.I32]]):
        flags[0].store(1)
        while flags[1].load() == 0:
            pass

    flags = np.zeros(2, np.int32)
    thread = threading.Thread(target=wait[cb.Grid(), "cpu"], args=(flags,))
    thread.start()
    while thread.is_alive() and flags[0] == 0:
        pass
    flags[1] = 1
    thread.join()
    assert flags[0] == 1


def test_compile_needs_no_device():
    x = np.zeros(4, np.float32)
    ptx = saxpy.compile("sm_90", 256, 1.0, x, x).text
    assert ".target sm_90" in ptx
    assert re.search(r'\.file\s+1 ".*test_launch.py"', ptx)


def test_importing_loads_no_array_library():
    program = "import sys, cubist; print({'numpy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_a_list_that_is_passed_for_an_output_is_refused(check):
    @cb.kernel
    def first(out):
        out[0] = 1.0  # here

    with refused(cb.KernelError, "from outside the kernel", "write to an array"):
        first[cb.Grid()]([0.0])


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        (lambda x: x[cb.absolute_pos], "write absolute_pos()"),
        (lambda x: range(x.size), "write size()"),
        (lambda x: cb.shared(256, cb.F32), "its type and then its size"),
    ],
)
def test_a_slip_gets_advice(check, body, advice):
    with refused(TypeError, advice):
        cb.kernel(body)[cb.Grid()](np.zeros(1, np.float32))


def test_a_grid_of_floats_gets_advice():
    with refused(TypeError, "cb.cdiv"):
        cb.Grid(1000 / 256, 256)


def test_a_number_may_be_given_its_type_on_the_host(check):
    @cb.kernel
    def describe(out, free, declared: cb.F32):
        out[0], out[1] = free.native.bytes, free + declared

    out = np.zeros(2, np.float32)
    describe[cb.Grid()](out, cb.F16(1.5), cb.F32(2))
    assert out.tolist() == [2, 3.5]
    with refused(TypeError, "`declared` needs F32"):
        describe[cb.Grid()](out, 1, cb.F64(2))


@cb.kernel
def put(out: cb.Slice[cb.I32], value: cb.Comptime):
    out[0] = {bool: 10, int: 20, list: 30}[type(value)] + int(np.sum(value))


def test_a_repeated_launch_runs_no_python_of_its_own():
    out, frames = cb.zeros(1, cb.I32, "cpu"), []
    launch = put[grid := cb.Grid()]
    launch(out, 1)
    launch(out, 2)
    sys.setprofile(lambda frame, event, _: frames.append(frame) if event == "call" else None)
    try:
        put[grid](out, 1)
    finally:
        sys.setprofile(None)
    launch(out, 2)
    assert (out.item(), [frame.f_code.co_name for frame in frames]) == (22, [])


def test_a_repeated_launch_tells_equal_constants_apart(check):
    out = np.zeros(1, np.int32)
    for value, expected in 2 * [(1, 21), (True, 11), ([1], 31), ([1, 1], 32)]:
        put[cb.Grid()](out, value)
        assert out[0] == expected
        put[cb.Grid()](out, value=value)
        assert out[0] == expected


def test_a_repeated_launch_makes_the_same_checks():
    out = cb.zeros(1, cb.I32, "cpu")
    put[cb.Grid()](out, 1)
    with refused(TypeError, "put's `out`", "I32"):
        put[cb.Grid()](np.zeros(1, np.float32), 1)
    with refused(TypeError, "missing", "value"):
        put[cb.Grid()](out)
    with cb.Device("check"), refused(ValueError, "put's `out` is on cpu"):
        put[cb.Grid()](out, 1)

    @cb.kernel
    def outer(x: cb.Slice[cb.I32]):
        put[cb.cover(1)](x, 1)

    with refused(cb.KernelError, "cannot launch another"):
        outer[cb.Grid()](out)


def test_a_launch_notices_that_a_captured_variable_is_gone(check):
    value = 1

    @cb.kernel
    def copy(out: cb.Slice[cb.I32]):
        out[0] = value  # noqa: F821

    copy[cb.Grid()](np.zeros(1, np.int32))
    del value
    with pytest.raises(NameError):
        copy[cb.Grid()](np.zeros(1, np.int32))


def test_a_kernel_that_sees_its_own_launch_is_collected():
    def make():
        @cb.kernel
        def fill(out: cb.Slice[cb.I32]):
            out[0] = 1

        fill.launch = fill[cb.Grid()]
        fill.launch(np.zeros(1, np.int32))
        return weakref.ref(fill)

    kernel = make()
    gc.collect()
    assert kernel() is None


def test_the_language_and_the_library_load_at_their_first_use():
    script = (
        "import sys, cubist; loaded = lambda name: f'cubist.{name}' in sys.modules\n"
        "print(loaded('_lang'), hasattr(cubist, 'absent'), loaded('_lang'), loaded('kernels'))\n"
        "from cubist import *\n"
        "sys.exit(kernels.sort is None or 'kernel' not in dir(cubist))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]) == b"False False True False\n"

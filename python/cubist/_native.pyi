# Written by scripts/python_stubs.py.
# mypy: ignore-errors
from collections.abc import Callable, Sequence
import enum
from typing import Any, overload


version: str = '0.2.0'

class ErrorKind(enum.Enum):
    invalid_argument = 0

    invalid_kernel = 1

    unsupported = 2

    limit_exceeded = 3

    out_of_memory = 4

    check_failed = 5

    unavailable = 6

    driver = 7

    internal = 8

    device_lost = 9

    capturing = 10

class Element(enum.Enum):
    Bool = 0

    I8 = 1

    I16 = 2

    I32 = 3

    I64 = 4

    U8 = 5

    U16 = 6

    U32 = 7

    U64 = 8

    Index = 9

    E4M3 = 10

    E5M2 = 11

    F16 = 12

    BF16 = 13

    Tf32 = 14

    Flex32 = 15

    F32 = 16

    F64 = 17

class Type:
    def __init__(self, arg0: Element, arg1: int, /) -> None: ...

    @property
    def element(self) -> Element: ...

    @property
    def width(self) -> int: ...

    @property
    def is_float(self) -> bool: ...

    @property
    def is_signed_integer(self) -> bool: ...

    @property
    def bytes(self) -> int: ...

class Feature(enum.Enum):
    f16_conversion = 0

    bf16_conversion = 1

    fp8_conversion = 2

    saturating_conversion = 3

    saturating_arithmetic = 4

    bit_reversal = 5

    word_bit_reversal = 6

    any_width_popcount = 7

    any_width_zero_counts = 8

    narrow_integers = 9

    f32_atomic_add = 10

    f64_atomic_add = 11

    fused_fma = 12

    exact_division = 13

    approximate_functions = 14

    f16_matrices = 15

    bf16_matrices = 16

    tf32_matrices = 17

    int8_matrices = 18

    fp8_matrices = 19

    async_copy = 20

    store_matrices = 21

    register_reallocation = 22

    early_start = 23

    f16_arithmetic = 24

    bf16_arithmetic = 25

    bf16_dot_products = 26

    int8_dot_products = 27

    int16_dot_products = 28

    block_products = 29

    number_min_max = 30

    close_rsqrt_estimate = 31

    same_sign_dot_products = 32

class Support:
    @property
    def int64(self) -> bool: ...

    @property
    def float64(self) -> bool: ...

    @property
    def wide_atomics(self) -> bool: ...

    @property
    def ordered_atomics(self) -> bool: ...

    @property
    def planes(self) -> bool: ...

class Guarantees:
    @property
    def f32_subnormals(self) -> bool: ...

    @property
    def f64_subnormals(self) -> bool: ...

    @property
    def special_values(self) -> bool: ...

    @property
    def strict_arithmetic(self) -> bool: ...

    @property
    def fused_fma(self) -> bool: ...

    @property
    def exact_division(self) -> bool: ...

    @property
    def whole_planes(self) -> bool: ...

    @property
    def planes_reconverge(self) -> bool: ...

    @property
    def exact_flex32(self) -> bool: ...

class Target:
    """What a device can do."""

    @property
    def backend(self) -> str: ...

    @property
    def architecture(self) -> str: ...

    @property
    def plane_size(self) -> int: ...

    @property
    def max_units(self) -> int: ...

    @property
    def max_shared_bytes(self) -> int: ...

    @property
    def max_local_bytes(self) -> int: ...

    @property
    def max_lanes(self) -> int: ...

    @property
    def simd_registers(self) -> int: ...

    @property
    def simd_bytes(self) -> int: ...

    def has(self, feature: Feature) -> bool:
        """Whether it does that in hardware."""

    @property
    def supports(self) -> Support: ...

    @property
    def guarantees(self) -> Guarantees: ...

def target_named(arg: str, /) -> Target:
    """A target for `Kernel.compile`, such as `sm_90`."""

def target_names() -> list[str]: ...

class Checks(enum.Enum):
    silent = 0

    report = 1

class LogLevel(enum.Enum):
    off = 0

    warning = 1

    info = 2

class InstructionSet(enum.Enum):
    native = 0

    avx2 = 1

    avx512 = 2

    sse4 = 3

class DeviceOptions:
    def __init__(self) -> None: ...

    @property
    def checks(self) -> Checks | None: ...

    @checks.setter
    def checks(self, arg: Checks | None, /) -> None: ...

    @property
    def log(self) -> LogLevel | None: ...

    @log.setter
    def log(self, arg: LogLevel | None, /) -> None: ...

    @property
    def dump_folder(self) -> str | None: ...

    @dump_folder.setter
    def dump_folder(self, arg: str | None, /) -> None: ...

    @property
    def plane_size(self) -> int | None: ...

    @plane_size.setter
    def plane_size(self, arg: int | None, /) -> None: ...

    @property
    def dump_target(self) -> str | None: ...

    @dump_target.setter
    def dump_target(self, arg: str | None, /) -> None: ...

    @property
    def instruction_set(self) -> InstructionSet | None: ...

    @instruction_set.setter
    def instruction_set(self, arg: InstructionSet | None, /) -> None: ...

    @property
    def memory_cap_bytes(self) -> int | None: ...

    @memory_cap_bytes.setter
    def memory_cap_bytes(self, arg: int | None, /) -> None: ...

    @property
    def cache_folder(self) -> str | None: ...

    @cache_folder.setter
    def cache_folder(self, arg: str | None, /) -> None: ...

    @property
    def cache_limit_bytes(self) -> int | None: ...

    @cache_limit_bytes.setter
    def cache_limit_bytes(self, arg: int | None, /) -> None: ...

    @property
    def tune(self) -> bool | None: ...

    @tune.setter
    def tune(self, arg: bool | None, /) -> None: ...

    @property
    def profile_file(self) -> str | None: ...

    @profile_file.setter
    def profile_file(self, arg: str | None, /) -> None: ...

    @property
    def threads(self) -> int | None: ...

    @threads.setter
    def threads(self, arg: int | None, /) -> None: ...

class DeviceProperties:
    @property
    def name(self) -> str: ...

    @property
    def description(self) -> str: ...

    @property
    def driver(self) -> str: ...

    @property
    def is_gpu(self) -> bool: ...

    @property
    def multiprocessors(self) -> int: ...

    @property
    def memory_bytes(self) -> int: ...

    @property
    def max_buffer_bytes(self) -> int: ...

    @property
    def cubes_make_progress(self) -> bool: ...

    @property
    def target(self) -> Target: ...

class DeviceStatistics:
    @property
    def kernels_compiled(self) -> int: ...

    @property
    def compile_seconds(self) -> float: ...

    @property
    def kernels_loaded(self) -> int: ...

    @property
    def load_seconds(self) -> float: ...

class MemoryUsage:
    @property
    def live_bytes(self) -> int: ...

    @property
    def peak_live_bytes(self) -> int: ...

    @property
    def reserved_bytes(self) -> int: ...

    @property
    def peak_reserved_bytes(self) -> int: ...

    @property
    def pinned_bytes(self) -> int: ...

    @property
    def live_buffers(self) -> int: ...

    @property
    def driver_allocations(self) -> int: ...

class DeviceInfo:
    @property
    def name(self) -> str: ...

    @property
    def description(self) -> str: ...

    @property
    def available(self) -> bool: ...

    def __repr__(self) -> str: ...

def devices() -> list[DeviceInfo]:
    """All devices, best first, present or not."""

class Device:
    def __init__(self, arg: Device, /) -> None: ...

    @staticmethod
    def _open(arg0: str, arg1: DeviceOptions, /) -> Device: ...

    def properties(self) -> DeviceProperties: ...

    def statistics(self) -> DeviceStatistics: ...

    def memory_usage(self) -> MemoryUsage: ...

    def trim(self) -> None:
        """Waits, and gives unused memory back to the driver."""

    def sync(self) -> None:
        """Waits for all earlier work, and raises its failed assertions."""

    def __eq__(self, arg: Device, /) -> bool: ...

    def __hash__(self) -> int: ...

class Event:
    """A point in a stream's work."""

    def is_done(self) -> bool: ...

    def sync(self) -> None: ...

    def seconds_since(self, start: Event) -> float: ...

class Stream:
    def __init__(self, arg: Stream, /) -> None: ...

    @staticmethod
    def _default(arg: Device, /) -> Stream: ...

    @staticmethod
    def _create(arg: Device, /) -> Stream: ...

    @staticmethod
    def _adopt(arg0: Device, arg1: int, /) -> Stream: ...

    def _device(self) -> Device: ...

    def native_handle(self) -> int: ...

    def is_capturing(self) -> bool: ...

    def sync(self) -> None:
        """Waits for its earlier work, and raises that work's failed assertions."""

    def record(self) -> Event: ...

    def wait(self, event: Event) -> None: ...

    def __eq__(self, arg: Stream, /) -> bool: ...

class Array:
    def __init__(self, arg: Array, /) -> None: ...

    @staticmethod
    def allocate(arg0: Stream, arg1: Type, arg2: Sequence[int], arg3: bool, /) -> Array: ...

    @property
    def _type(self) -> Type: ...

    @property
    def _shape(self) -> list[int]: ...

    @property
    def _strides(self) -> list[int]: ...

    @property
    def _device(self) -> Device: ...

    @property
    def is_read_only(self) -> bool: ...

    def is_contiguous(self) -> bool: ...

    def _permute(self, arg: Sequence[int], /) -> Array: ...

    def _slice(self, arg0: int, arg1: int, arg2: int, arg3: int, /) -> Array: ...

    def _fix(self, arg0: int, arg1: int, /) -> Array: ...

    def _broadcast(self, arg: Sequence[int], /) -> Array: ...

    def _reshape(self, arg: Sequence[int], /) -> Array: ...

    def _reinterpret(self, arg: Type, /) -> Array: ...

    def _capsule(self, arg0: Stream, arg1: bool, /) -> object: ...

def adopt(arg: object, /) -> Array: ...

def transfer(arg0: Stream, arg1: Array, arg2: Array, /) -> None: ...

class Arrays:
    def __init__(self) -> None: ...

    def add(self, array: object | None, name: str) -> None: ...

    def bring(self, place: Stream | Device | None, outlives_call: bool) -> None: ...

    def stream(self) -> Stream: ...

    def array(self, arg: int, /) -> Array: ...

    def will_write(self, arg: int, /) -> None: ...

    def may_write(self, arg: int, /) -> None: ...

    def finish(self) -> None: ...

class Op(enum.Enum):
    add = 0

    sub = 1

    mul = 2

    div = 3

    rem = 4

    neg = 5

    abs = 6

    min = 7

    max = 8

    floor_mod = 9

    bit_and = 10

    bit_or = 11

    bit_xor = 12

    bit_not = 13

    shl = 14

    shr = 15

    rotl = 16

    rotr = 17

    mul_hi = 18

    add_sat = 19

    sub_sat = 20

    reverse_bits = 21

    popcount = 22

    countl_zero = 23

    countr_zero = 24

    find_first_set = 25

    eq = 26

    ne = 27

    lt = 28

    le = 29

    gt = 30

    ge = 31

    isnan = 32

    isinf = 33

    isfinite = 34

    signbit = 35

    fma = 36

    sqrt = 37

    copysign = 38

    floor = 39

    ceil = 40

    trunc = 41

    rint = 42

    round = 43

    fmin = 44

    fmax = 45

    fdim = 46

    fmod = 47

    remainder = 48

    rsqrt = 49

    cbrt = 50

    hypot = 51

    rhypot = 52

    pow = 53

    exp = 54

    exp2 = 55

    expm1 = 56

    log = 57

    log2 = 58

    log10 = 59

    log1p = 60

    logb = 61

    sin = 62

    cos = 63

    tan = 64

    asin = 65

    acos = 66

    atan = 67

    atan2 = 68

    sinh = 69

    cosh = 70

    tanh = 71

    asinh = 72

    acosh = 73

    atanh = 74

    erf = 75

    erfc = 76

    tgamma = 77

    lgamma = 78

    ldexp = 79

    select = 87

class Handle:
    @property
    def type(self) -> Type: ...

def apply(arg0: Op, arg1: Sequence[Handle | bool | int | int | float], /) -> Handle: ...

def make(arg0: Type, arg1: Handle | bool | int | int | float, /) -> Handle: ...

def assign(arg0: Handle, arg1: Handle | bool | int | int | float, /) -> None: ...

def select(arg0: Handle | bool | int | int | float, arg1: Handle | bool | int | int | float, arg2: Handle | bool | int | int | float, /) -> Handle: ...

def cast(arg0: Element, arg1: Handle, /) -> Handle: ...

def bit_cast(arg0: Type, arg1: Handle, /) -> Handle: ...

def lane(arg0: Handle, arg1: Handle | bool | int | int | float, /) -> Handle: ...

def fold_lanes(arg0: Op, arg1: Handle, /) -> Handle: ...

def countl_one(arg: Handle, /) -> Handle: ...

def countr_one(arg: Handle, /) -> Handle: ...

def has_single_bit(arg: Handle, /) -> Handle: ...

def bit_width(arg: Handle, /) -> Handle: ...

def bit_floor(arg: Handle, /) -> Handle: ...

def bit_ceil(arg: Handle, /) -> Handle: ...

class FastMathRules:
    def __init__(self, arg0: bool, arg1: bool, arg2: bool, arg3: bool, arg4: bool, /) -> None: ...

class MathScope:
    def __init__(self) -> None: ...

    def relax(self, arg: FastMathRules, /) -> None: ...

    def tighten(self) -> None: ...

    def close(self) -> None: ...

def absolute_pos() -> Handle: ...

def absolute_pos_x() -> Handle: ...

def absolute_pos_y() -> Handle: ...

def absolute_pos_z() -> Handle: ...

def unit_pos() -> Handle: ...

def unit_pos_x() -> Handle: ...

def unit_pos_y() -> Handle: ...

def unit_pos_z() -> Handle: ...

def cube_pos() -> Handle: ...

def cube_pos_x() -> Handle: ...

def cube_pos_y() -> Handle: ...

def cube_pos_z() -> Handle: ...

def cube_dim() -> Handle: ...

def cube_dim_x() -> Handle: ...

def cube_dim_y() -> Handle: ...

def cube_dim_z() -> Handle: ...

def cube_count() -> Handle: ...

def cube_count_x() -> Handle: ...

def cube_count_y() -> Handle: ...

def cube_count_z() -> Handle: ...

def plane_pos() -> Handle: ...

def plane_dim() -> Handle: ...

def plane_count() -> Handle: ...

def unit_pos_plane() -> Handle: ...

def plane_elect() -> Handle: ...

def cube_shape() -> tuple[int, int, int]: ...

def target() -> Target: ...

def plane_sum(arg: Handle, /) -> Handle: ...

def plane_product(arg: Handle, /) -> Handle: ...

def plane_min(arg: Handle, /) -> Handle: ...

def plane_max(arg: Handle, /) -> Handle: ...

def plane_inclusive_sum(arg: Handle, /) -> Handle: ...

def plane_inclusive_product(arg: Handle, /) -> Handle: ...

def plane_exclusive_sum(arg: Handle, /) -> Handle: ...

def plane_exclusive_product(arg: Handle, /) -> Handle: ...

def plane_any(arg: Handle, /) -> Handle: ...

def plane_all(arg: Handle, /) -> Handle: ...

def assume_uniform(arg: Handle, /) -> Handle: ...

def uniform_load(arg: Handle, /) -> Handle: ...

def plane_broadcast(arg0: Handle, arg1: Handle | bool | int | int | float, /) -> Handle: ...

def plane_shuffle(arg0: Handle, arg1: Handle | bool | int | int | float, /) -> Handle: ...

def plane_shuffle_xor(arg0: Handle, arg1: Handle | bool | int | int | float, /) -> Handle: ...

def plane_shuffle_up(arg0: Handle, arg1: Handle | bool | int | int | float, /) -> Handle: ...

def plane_shuffle_down(arg0: Handle, arg1: Handle | bool | int | int | float, /) -> Handle: ...

def plane_ballot(arg: Handle, /) -> Handle: ...

def cube_any(arg: Handle, /) -> Handle: ...

def cube_all(arg: Handle, /) -> Handle: ...

def sync_cube() -> None: ...

def sync_storage() -> None: ...

def sync_plane() -> None: ...

def start_early() -> None: ...

def record_text(asserted: Handle | None, format: str, values: Sequence[Handle]) -> None: ...

def comment(arg: str, /) -> None: ...

def here() -> tuple[bytes, int]: ...

def fpclassify(arg: Handle, /) -> Handle: ...

def ilogb(arg: Handle, /) -> Handle: ...

def isnormal(arg: Handle, /) -> Handle: ...

def lrint(arg: Handle, /) -> Handle: ...

def lround(arg: Handle, /) -> Handle: ...

def ldexp(arg0: Handle, arg1: Handle, /) -> Handle: ...

def frexp(arg: Handle, /) -> tuple[Handle, Handle]: ...

def modf(arg: Handle, /) -> tuple[Handle, Handle]: ...

def nextafter(arg0: Handle, arg1: Handle, /) -> Handle: ...

def lerp(arg0: Handle, arg1: Handle, arg2: Handle, /) -> Handle: ...

float_classes: tuple = (0, 1, 2, 3, 4)

def complex_mul(arg0: tuple[Handle, Handle], arg1: tuple[Handle, Handle], /) -> tuple[Handle, Handle]: ...

def complex_div(arg0: tuple[Handle, Handle], arg1: tuple[Handle, Handle], /) -> tuple[Handle, Handle]: ...

def complex_pow(arg0: tuple[Handle, Handle], arg1: tuple[Handle, Handle], /) -> tuple[Handle, Handle]: ...

def complex_exp(arg: tuple[Handle, Handle], /) -> tuple[Handle, Handle]: ...

def complex_log(arg: tuple[Handle, Handle], /) -> tuple[Handle, Handle]: ...

def complex_sqrt(arg: tuple[Handle, Handle], /) -> tuple[Handle, Handle]: ...

def record_branch(arg: Handle, /) -> Handle: ...

def record_scope(is_outlined: bool = False) -> Handle: ...

def record_endless_loop() -> Handle: ...

def record_counted_loop(arg0: Handle | bool | int | int | float, arg1: Handle | bool | int | int | float, arg2: Handle | bool | int | int | float, arg3: int, /) -> Handle: ...

def enter_body(arg0: Handle, arg1: int, /) -> int: ...

def leave_body(arg: int, /) -> None: ...

def break_out(arg: int, /) -> None: ...

def continue_loop(arg: int, /) -> None: ...

def return_from_kernel() -> None: ...

def record_again() -> None: ...

def shared(arg0: Type, arg1: int, /) -> Handle: ...

def local(arg0: Type, arg1: int, /) -> Handle: ...

def constants(arg0: Type, arg1: Sequence[Handle | bool | int | int | float], /) -> Handle: ...

def free_shared(arg: Handle, /) -> None: ...

def size(arg: Handle, /) -> Handle: ...

def element(arg0: Handle, arg1: Handle | bool | int | int | float, /) -> Handle: ...

def subslice(arg0: Handle, arg1: Handle | bool | int | int | float, arg2: Handle | bool | int | int | float, /) -> Handle: ...

def reinterpret(arg0: Handle, arg1: Type, /) -> Handle: ...

class Layout:
    def rank(self) -> int: ...

    def shape(self) -> list[Handle]: ...

    def size(self) -> Handle: ...

    def contains(self, arg: Sequence[Handle | bool | int | int | float], /) -> Handle: ...

    def permute(self, arg: Sequence[int], /) -> Layout: ...

    def slice(self, arg0: int, arg1: Sequence[Handle | bool | int | int | float], /) -> Layout: ...

    def fix(self, arg0: int, arg1: Handle | bool | int | int | float, /) -> Layout: ...

    def broadcast(self, arg: Sequence[Handle | bool | int | int | float], /) -> Layout: ...

    def reshape(self, arg: Sequence[Handle | bool | int | int | float], /) -> Layout: ...

    def tiles(self, arg: Sequence[Handle | bool | int | int | float], /) -> Layout: ...

    def tile(self, arg0: Sequence[Handle | bool | int | int | float], arg1: Sequence[Handle | bool | int | int | float], /) -> Layout: ...

    def swizzle(self, arg0: int, arg1: int, arg2: int, /) -> Layout: ...

    def remap(self, arg0: Sequence[Handle | bool | int | int | float], arg1: Callable, /) -> Layout: ...

    @staticmethod
    def row_major(arg: Sequence[Handle | bool | int | int | float], /) -> Layout: ...

    @staticmethod
    def strided(arg0: Sequence[Handle | bool | int | int | float], arg1: Sequence[Handle | bool | int | int | float], /) -> Layout: ...

    def offset(self, arg: Sequence[Handle | bool | int | int | float], /) -> Handle: ...

class View:
    def rank(self) -> int: ...

    def shape(self) -> list[Handle]: ...

    def size(self) -> Handle: ...

    def contains(self, arg: Sequence[Handle | bool | int | int | float], /) -> Handle: ...

    def permute(self, arg: Sequence[int], /) -> View: ...

    def slice(self, arg0: int, arg1: Sequence[Handle | bool | int | int | float], /) -> View: ...

    def fix(self, arg0: int, arg1: Handle | bool | int | int | float, /) -> View: ...

    def broadcast(self, arg: Sequence[Handle | bool | int | int | float], /) -> View: ...

    def reshape(self, arg: Sequence[Handle | bool | int | int | float], /) -> View: ...

    def tiles(self, arg: Sequence[Handle | bool | int | int | float], /) -> View: ...

    def tile(self, arg0: Sequence[Handle | bool | int | int | float], arg1: Sequence[Handle | bool | int | int | float], /) -> View: ...

    def swizzle(self, arg0: int, arg1: int, arg2: int, /) -> View: ...

    def remap(self, arg0: Sequence[Handle | bool | int | int | float], arg1: Callable, /) -> View: ...

    @staticmethod
    def over(arg0: Handle, arg1: Layout, /) -> View: ...

    def data(self) -> Handle: ...

    def layout(self) -> Layout: ...

    def element(self, arg: Sequence[Handle | bool | int | int | float], /) -> Handle: ...

class Tensor:
    def view(self) -> View: ...

    def stride(self, arg: int, /) -> Handle: ...

class Border(enum.Enum):
    zero = 0

    clamp = 1

    wrap = 2

    mirror = 3

def apply_border(arg0: Border, arg1: Handle | bool | int | int | float, arg2: Handle, /) -> tuple[Handle, Handle]: ...

def sample(arg0: View, arg1: Sequence[Border], arg2: Sequence[Handle], /) -> Handle: ...

class Divisor:
    def value(self) -> Handle: ...

    def quotient(self, arg: Handle, /) -> Handle: ...

    def remainder(self, arg: Handle, /) -> Handle: ...

def unflatten(arg0: Handle | bool | int | int | float, arg1: Sequence[Handle | bool | int | int | float], /) -> list[Handle]: ...

def unflatten_fast(arg0: Handle | bool | int | int | float, arg1: Sequence[Divisor], /) -> list[Handle]: ...

class StructPosition:
    pass

class StructRange:
    @staticmethod
    def of(arg: Handle | bool | int | int | float, /) -> StructRange: ...

    @property
    def size(self) -> Handle: ...

    def part(self, arg0: Handle | bool | int | int | float, arg1: Handle | bool | int | int | float, /) -> StructRange: ...

    def locate(self, arg: Handle | bool | int | int | float, /) -> StructPosition: ...

    def in_buffer(self, arg0: Handle, arg1: Type, arg2: int, arg3: int, arg4: StructPosition, /) -> Handle: ...

    @staticmethod
    def in_array(arg0: Handle, arg1: StructPosition, /) -> Handle: ...

class MemoryOrder(enum.Enum):
    relaxed = 0

    acquire = 2

    release = 3

    acq_rel = 4

    seq_cst = 5

class Scope(enum.Enum):
    cube = 0

    device = 1

class Combine(enum.Enum):
    add = 0

    sub = 7

    min = 2

    max = 3

    bit_and = 4

    bit_or = 5

    bit_xor = 6

    exchange = 8

    load = 9

    store = 10

def update_atomic(arg0: Handle, arg1: Combine, arg2: Handle | bool | int | int | float, arg3: MemoryOrder, arg4: Scope, /) -> Handle: ...

def compare_exchange(arg0: Handle, arg1: Handle, arg2: Handle, arg3: MemoryOrder, arg4: Scope, /) -> tuple[Handle, Handle]: ...

def uniform_load_atomic(arg0: Handle, arg1: MemoryOrder, arg2: Scope, /) -> Handle: ...

def atomic_fence(arg0: MemoryOrder, arg1: Scope, /) -> None: ...

class MatrixUse(enum.Enum):
    left = 0

    right = 1

    accumulator = 2

class MatrixOrder(enum.Enum):
    row_major = 0

    column_major = 1

def has_matrix_products(arg0: Target, arg1: Type, /) -> bool: ...

class PlaneMatrix:
    @staticmethod
    def zeros(arg0: Type, arg1: MatrixUse, arg2: int, arg3: int, /) -> PlaneMatrix: ...

    def copy(self) -> PlaneMatrix: ...

    def assign(self, arg: PlaneMatrix, /) -> None: ...

    def element_type(self) -> Type: ...

    def use(self) -> MatrixUse: ...

    def rows(self) -> int: ...

    def columns(self) -> int: ...

    def size(self) -> int: ...

    def held_rows(self) -> int: ...

    def held_row(self, arg: int, /) -> int: ...

    def row(self, arg: int, /) -> Handle: ...

    def column(self, arg: int, /) -> Handle: ...

    def positions(self) -> list[tuple[Handle, Handle]]: ...

    def element(self, arg: int, /) -> Handle: ...

    def fill(self, arg: Handle | bool | int | int | float, /) -> None: ...

    def load(self, arg0: Handle, arg1: Handle | bool | int | int | float, arg2: MatrixOrder, /) -> None: ...

    def store(self, arg0: Handle, arg1: Handle | bool | int | int | float, arg2: MatrixOrder, /) -> None: ...

    def load_view(self, arg: View, /) -> None: ...

    def store_view(self, arg: View, /) -> None: ...

    def multiply_accumulate(self, arg0: PlaneMatrix, arg1: PlaneMatrix, /) -> None: ...

    def cast(self, arg0: Type, arg1: MatrixUse, /) -> PlaneMatrix: ...

    def reduce_rows(self, arg: Op, /) -> list[Handle]: ...

def copy_async(arg0: Handle, arg1: Handle, /) -> None: ...

def commit_copies() -> None:
    """Groups the copies that this unit has started since the last call."""

def wait_copies(pending: int = 0) -> None:
    """Waits for all of this unit's groups but the latest `pending`."""

class SharedTile:
    def shape(self) -> tuple[Type, int, int]: ...

    def bytes(self) -> int: ...

    def panel_columns(self) -> int: ...

    def panel_rows(self) -> int: ...

    def data(self) -> Handle: ...

    def rows(self, arg0: Handle | bool | int | int | float, arg1: int, /) -> SharedTile: ...

    def columns(self, arg0: Handle | bool | int | int | float, arg1: int, /) -> SharedTile: ...

    def at(self, arg0: Sequence[Handle | bool | int | int | float], arg1: int, /) -> Handle: ...

class SharedTiles:
    @staticmethod
    def declare(arg0: int, arg1: Type, arg2: int, arg3: int, /) -> SharedTiles: ...

    def tile(self, arg: Handle | bool | int | int | float, /) -> SharedTile: ...

class TileStreamOptions:
    def __init__(self, lines: int, length: int, along_lines: bool, stages: int, held: Type | None, padding_period: int) -> None: ...

class StagedTile:
    def stride(self) -> int: ...

    def data(self) -> Handle: ...

    def from_(self, arg: Sequence[Handle | bool | int | int | float], /) -> Handle: ...

class TileStream:
    @staticmethod
    def declare(data: Handle, extents: Sequence[Handle | bool | int | int | float], locate: Callable | None, options: TileStreamOptions) -> TileStream: ...

    def tile(self, arg: Handle | bool | int | int | float, /) -> StagedTile: ...

def run_pipeline(arg0: Sequence[TileStream], arg1: Handle | bool | int | int | float, arg2: Callable, /) -> None: ...

class RegisterTile:
    @staticmethod
    def zeros(arg0: Type, arg1: int, arg2: int, arg3: int, arg4: int, /) -> RegisterTile: ...

    def accumulate(self, arg0: tuple[StagedTile, bool], arg1: tuple[StagedTile, bool], arg2: Handle | bool | int | int | float, /) -> None: ...

    def places(self) -> list[Handle]: ...

    def row(self, arg: Handle | bool | int | int | float, /) -> Handle: ...

    def column(self, arg: Handle | bool | int | int | float, /) -> Handle: ...

class TileMethod(enum.Enum):
    warpgroups = 0

    planes = 1

    registers = 2

    loops = 3

class Tiling:
    def __init__(self, arg: Tiling, /) -> None: ...

    @property
    def method(self) -> TileMethod: ...

    @property
    def operand(self) -> Element: ...

    @property
    def rows(self) -> int: ...

    @property
    def columns(self) -> int: ...

    @property
    def depth(self) -> int: ...

    @property
    def units(self) -> int: ...

    @property
    def stages(self) -> int: ...

    @property
    def loads_to_shared(self) -> bool: ...

    def name(self) -> str: ...

def tilings(target: Target, operand: Type, resident_columns: int, method: TileMethod | None, resident_operands: int) -> list[Tiling]: ...

class TileScope:
    def __init__(self) -> None: ...

    def open(self, arg: Tiling, /) -> None: ...

    def close(self) -> None: ...

class Tile:
    @property
    def version(self) -> int: ...

    @property
    def type(self) -> Type: ...

    @property
    def size(self) -> tuple[int, int]: ...

    @staticmethod
    def full(arg0: tuple[int, int], arg1: Type, arg2: Handle | bool | int | int | float, /) -> Tile: ...

    @staticmethod
    def indices(arg0: int, arg1: bool, /) -> Tile: ...

    @staticmethod
    def apply(arg0: Op, arg1: Sequence[Tile | Handle | bool | int | int | float], /) -> Tile: ...

    @staticmethod
    def map(type: Type | None, function: Callable, tiles: Sequence[Tile | Handle | bool | int | int | float]) -> Tile: ...

    def copy(self) -> Tile: ...

    def assign(self, arg: Tile, /) -> None: ...

    def update(self, arg0: Op, arg1: Tile | Handle | bool | int | int | float, /) -> None: ...

    def cast(self, arg: Type, /) -> Tile: ...

    def load(self, arg0: tuple[int, int], arg1: Sequence[Handle | bool | int | int | float], /) -> Tile: ...

    def transposed(self) -> Tile: ...

    def reduce_rows(self, arg: Op, /) -> Tile: ...

    def dot(self, arg: Tile, /) -> Tile: ...

    def multiply_accumulate(self, arg0: Tile, arg1: Tile, /) -> None: ...

class TiledTensor:
    def view(self) -> View: ...

    def stride(self, arg: int, /) -> Handle: ...

    def matrix(self, arg: Sequence[Handle | bool | int | int | float], /) -> TiledTensor: ...

class TileSource:
    @staticmethod
    def of_tensor(arg: TiledTensor, /) -> TileSource: ...

    @staticmethod
    def of_view(arg: View, /) -> TileSource: ...

    @staticmethod
    def of_vectors(arg0: Handle, arg1: Sequence[Handle | bool | int | int | float], arg2: Callable, /) -> TileSource: ...

    @property
    def type(self) -> Type: ...

    @type.setter
    def type(self, arg: Type, /) -> None: ...

    @staticmethod
    def of_function(arg0: Type, arg1: Sequence[Handle | bool | int | int | float], arg2: Callable, /) -> TileSource: ...

    def load(self, arg0: tuple[int, int], arg1: Sequence[Handle | bool | int | int | float], /) -> Tile: ...

class TileTarget:
    @staticmethod
    def of_tensor(arg: TiledTensor, /) -> TileTarget: ...

    @staticmethod
    def of_view(arg: View, /) -> TileTarget: ...

    @staticmethod
    def of_vectors(arg0: Handle, arg1: Sequence[Handle | bool | int | int | float], arg2: Callable, /) -> TileTarget: ...

    @property
    def type(self) -> Type: ...

    @type.setter
    def type(self, arg: Type, /) -> None: ...

    @staticmethod
    def of_function(arg0: Type, arg1: Sequence[Handle | bool | int | int | float], arg2: Callable, /) -> TileTarget: ...

    def store(self, arg0: Sequence[Handle | bool | int | int | float], arg1: Tile, /) -> None: ...

class TileSequence:
    @staticmethod
    def of(arg0: TileSource, arg1: tuple[int, int], arg2: Sequence[Handle | bool | int | int | float], arg3: bool, /) -> TileSequence: ...

    def count(self) -> Handle: ...

    def picked(self, arg: Callable, /) -> TileSequence: ...

def for_tiles(arg0: Sequence[TileSequence], arg1: Handle | bool | int | int | float, arg2: Callable, /) -> None: ...

class Passing(enum.Enum):
    scalar = 0

    slice = 1

    tensor = 2

    tiled_tensor = 3

    divisor = 4

    quantized_part = 5

    quantized = 6

class Family(enum.Enum):
    any = 0

    number = 1

    integer = 2

    floating = 3

class Leaf:
    def __init__(self, name: str, passing: Passing, element: Element | None, family: Family, width: int, rank: int | None) -> None: ...

    @property
    def name(self) -> str: ...

    @property
    def is_array(self) -> bool: ...

class Signature:
    def __init__(self, arg0: str, arg1: Sequence[Leaf], /) -> None: ...

    def mark_written(self, arg: int, /) -> None: ...

class Function:
    def __init__(self, arg0: Signature, arg1: list, arg2: Callable, /) -> None: ...

class Grid:
    def __init__(self, arg0: tuple[int, int, int], arg1: tuple[int, int, int], /) -> None: ...

    @property
    def cubes(self) -> tuple[int, int, int]: ...

    @property
    def units(self) -> tuple[int, int, int]: ...

@overload
def cover(units: int) -> Grid:
    """A grid of at least so many units, in cubes that suit every device."""

@overload
def cover(width: int, height: int) -> Grid: ...

@overload
def cover(width: int, height: int, depth: int) -> Grid: ...

class IndirectGrid:
    def __init__(self, arg0: Array, arg1: tuple[int, int, int], /) -> None: ...

def launch(variant: tuple, leaves: list, place: object | None, grid: object) -> None: ...

class Launcher:
    def __getitem__(self, key, /):
        """Return self[key]."""

def are_unchanged(arg: tuple, /) -> bool: ...

class CompiledKernel:
    @property
    def name(self) -> str: ...

    @property
    def entry(self) -> str: ...

    @property
    def text(self) -> str:
        """PTX or WGSL."""

    @property
    def words(self) -> list[int]:
        """SPIR-V, or an AMD code object."""

    def json(self) -> str:
        """How to bind and launch it."""

def compile(arg0: tuple, arg1: list, arg2: Target, arg3: tuple[int, int, int], /) -> CompiledKernel: ...

class Graph:
    @staticmethod
    def capture(arg0: Stream, arg1: Callable, /) -> Graph: ...

    def replay(self, arg: Stream, /) -> None: ...

class TuningReport:
    """Which candidate serves a key, and why."""

    class Source(enum.Enum):
        measured = 0

        stored = 1

        untuned = 2

    class Outcome(enum.Enum):
        won = 0

        slower = 1

        wrong = 2

        failed = 3

        untried = 4

    class Result:
        @property
        def name(self) -> str: ...

        @property
        def outcome(self) -> TuningReport.Outcome: ...

        @property
        def seconds(self) -> float: ...

        @property
        def samples(self) -> int: ...

        @property
        def reason(self) -> str: ...

    @property
    def winner(self) -> str: ...

    @property
    def source(self) -> TuningReport.Source: ...

    @property
    def results(self) -> list[TuningReport.Result]: ...

class Tuner:
    def __init__(self, arg: str, /) -> None: ...

    def run(self, stream: Stream, key: str, candidates: Sequence[str], outputs: Sequence[Array], tolerance: float | None, budget_seconds: float, queue_work: Callable) -> TuningReport: ...

class Activity(enum.Enum):
    kernel = 0

    scope = 1

    transfer = 2

    graph = 3

    tuning = 4

    compiling = 5

    library = 6

class ProfileRow:
    @property
    def name(self) -> str: ...

    @property
    def activity(self) -> Activity: ...

    @property
    def calls(self) -> int: ...

    @property
    def seconds(self) -> float: ...

    @property
    def shortest_seconds(self) -> float: ...

    @property
    def longest_seconds(self) -> float: ...

    @property
    def bytes_per_second(self) -> float: ...

    @property
    def operations_per_second(self) -> float: ...

    @property
    def roofline_share(self) -> float | None: ...

def profile_of(device: Device) -> list[ProfileRow]:
    """
    Waits, and gives the table of a device that has a `profile_file`, longest first.
    """

def write_profile(device: Device) -> None:
    """Waits, and writes the trace so far."""

class ProfileScope:
    def __init__(self) -> None: ...

    def open(self, arg0: Stream, arg1: str, arg2: float, arg3: float, arg4: Element, /) -> None: ...

    def close(self) -> None: ...

class CacheContents:
    @property
    def kernels(self) -> int: ...

    @property
    def tunings(self) -> int: ...

    @property
    def stale(self) -> int: ...

    @property
    def damaged(self) -> int: ...

class CacheInfo:
    @property
    def file(self) -> str: ...

    @property
    def format(self) -> int: ...

    @property
    def bytes(self) -> int: ...

    @property
    def limit_bytes(self) -> int: ...

    @property
    def contents(self) -> CacheContents: ...

def cache_info(arg: DeviceOptions, /) -> CacheInfo: ...

def clear_cache(arg: DeviceOptions, /) -> None: ...

def export_cache(arg0: str, arg1: DeviceOptions, /) -> CacheContents: ...

def import_cache(arg0: str, arg1: DeviceOptions, /) -> CacheContents: ...

def warm_up(queue_work: Callable) -> None:
    """
    Calls `queue_work`, and compiles and tunes what it launches without running it.
    """

class Pooling(enum.Enum):
    max = 0

    mean = 1

class Interpolation(enum.Enum):
    nearest = 0

    nearest_exact = 1

    linear = 2

    cubic = 3

class OutOfRange(enum.Enum):
    error = 0

    ignore = 1

    from_end = 2

class Update(enum.Enum):
    replace = 0

    add = 1

    min = 2

    max = 3

class Storage(enum.Enum):
    i8 = 0

    u8 = 1

    i4 = 2

    u4 = 3

    i2 = 4

    u2 = 5

    e4m3 = 6

    e5m2 = 7

    e2m3 = 8

    e3m2 = 9

    e2m1 = 10

    ue8m0 = 11

class QuantizedView:
    def shape(self) -> list[Handle]: ...

    def value(self, arg: Sequence[Handle | bool | int | int | float], /) -> Handle: ...

    def run(self, arg0: Sequence[Handle | bool | int | int | float], arg1: int, /) -> Handle: ...

    def scale(self, arg: Sequence[Handle | bool | int | int | float], /) -> Handle: ...

    def zero_point(self, arg: Sequence[Handle | bool | int | int | float], /) -> Handle: ...

class DeviceRandomSource:
    def read(self) -> tuple[int, int, int]: ...

    def words(self) -> Array: ...

def philox(arg0: Handle, arg1: Handle, /) -> Handle: ...

class Reduction(enum.Enum):
    sum = 0

    product = 1

    min = 2

    max = 3

    mean = 4

    argmin = 5

    argmax = 6

class FftScaling(enum.Enum):
    backward = 0

    ortho = 1

    forward = 2

    none = 3

def call_library(name: str, stream: Stream | None, arguments: dict[str, Any]) -> Any: ...

def cube_reduce(arg0: Sequence[Handle], arg1: Callable, arg2: int, /) -> list[Handle]: ...

def cube_scan(arg0: Sequence[Handle], arg1: Sequence[Handle], arg2: Callable, arg3: int, /) -> tuple[list[Handle], list[Handle], list[Handle]]: ...

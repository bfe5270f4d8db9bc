"""A Numba type for a fixed number of float32 values that stay in vector registers.

Numba vectorises only innermost loops, so it would keep a filter's running sums in memory. With
this type the loop over taps can be innermost. LLVM maps it to whatever the processor has.
Bounds are checked only under `NUMBA_BOUNDSCHECK=1`, as Numba's own are.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, overload, register_model

from earwitness.kernels.compiled import config

_LOOSE = ("contract", "reassoc", "nsz")
_CACHE_LINE = 64

# Of the processor that Numba compiles for, and keys its cache by. It need not be this one.
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
AVX_512 = "+avx512f" in _FEATURES
LANES = 16 if AVX_512 else 8  # of one register

intrinsic: Any = extending.intrinsic  # its own type would count the typing context as an argument


class _Vector(types.Type):
    """The type as Numba's inference sees it."""

    def __init__(self, width: int) -> None:
        super().__init__(f"earwitness.lanes{width}")
        self.width = width


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _llvm_type(kind.width))


def aligned(size: int) -> np.ndarray:
    """Unset float32 memory that starts on a cache line, so that no load straddles two."""
    memory = np.empty(size + _CACHE_LINE // 4, np.float32)
    return memory[-memory.ctypes.data % _CACHE_LINE // 4 :][:size]


def loader(width: int) -> Any:
    """A function `load(array, start)`: `width` values of a contiguous float32 array, read flat."""

    @intrinsic
    def load(typing: Any, array: Any, start: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = _address(
                context, builder, (signature.args[0], arguments[0]), arguments[1], width
            )
            return builder.load(address, align=4, typ=_llvm_type(width))

        return _Vector(width)(array, types.intp), emit

    return load


def broadcaster(width: int) -> Any:
    """A function `broadcast(value)`: one number in each of `width` lanes."""

    @intrinsic
    def broadcast(typing: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            first = builder.insert_element(_llvm_type(width)(None), arguments[0], ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), width)(None))

        return _Vector(width)(types.float32), emit

    return broadcast


def transposer(width: int) -> Any:
    """A function `transpose(source, start, step, target, start, step)` for a square of values.

    Each side is `width` rows of `width` values, from `start` on and `step` apart.
    """

    @intrinsic
    def transpose(typing: Any, source: Any, a: Any, b: Any, target: Any, c: Any, d: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            def addresses(array: Any, start: Any, step: Any) -> list[Any]:
                places = [builder.add(start, builder.mul(step, step.type(i))) for i in range(width)]
                return [_address(context, builder, array, place, width) for place in places]

            arrays = list(zip(signature.args, arguments, strict=True))
            rows = [
                builder.load(address, align=4, typ=_llvm_type(width))
                for address in addresses(arrays[0], *arguments[1:3])
            ]
            rows = _transposed(builder, rows)
            for row, address in zip(rows, addresses(arrays[3], *arguments[4:]), strict=True):
                builder.store(row, address, align=4)

        return types.void(source, types.intp, types.intp, target, types.intp, types.intp), emit

    return transpose


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Shuffles are cheapest within fours of lanes, so transpose those first, then move them."""
    width = len(rows)
    lanes = np.arange(width)

    def mixed(first: Any, second: Any, *masks: np.ndarray) -> list[Any]:
        return [builder.shuffle_vector(first, second, _mask(mask)) for mask in masks]

    zipped = lanes // 4 * 4 + lanes % 4 // 2 + lanes % 2 * width
    for _ in range(2):
        pairs = [(rows[i], rows[i + 2]) for i in range(width) if not i & 2]
        rows = [row for pair in pairs for row in mixed(*pair, zipped, zipped + 2)]
    for power in range(2, width.bit_length() - 1):
        gap = 1 << power
        low = np.where(lanes & gap, lanes - gap + width, lanes)
        for i in lanes[lanes & gap == 0]:
            rows[i], rows[i + gap] = mixed(rows[i], rows[i + gap], low, low + gap)
    return rows


def _mask(lanes: np.ndarray) -> Any:
    return ir.VectorType(ir.IntType(32), len(lanes))(lanes.tolist())


@intrinsic
def flip(typing: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.shuffle_vector(*arguments, *arguments, _mask(np.arange(values.width)[::-1]))

    return values(values), emit


@intrinsic
def store(typing: Any, array: Any, start: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(
            context, builder, (signature.args[0], arguments[0]), arguments[1], values.width
        )
        builder.store(arguments[2], address, align=4)

    return types.void(array, types.intp, values), emit


@intrinsic
def sqrt(typing: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "sqrt", arguments[0].type, *arguments)

    return values(values), emit


@intrinsic
def horizontal_sum(typing: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "vector.reduce.fadd", ir.FloatType(), ir.FloatType()(0), *arguments)

    return types.float32(values), emit


@intrinsic
def horizontal_max(typing: Any, values: Any) -> Any:
    """Of values that hold no NaN."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "vector.reduce.fmax", ir.FloatType(), *arguments, flags=("nnan",))

    return types.float32(values), emit


@intrinsic
def where_greater(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return left(left, left, left, left), emit


def _llvm_type(width: int) -> Any:
    return ir.VectorType(ir.FloatType(), width)


def _address(context: Any, builder: Any, array: tuple[Any, Any], start: Any, width: int) -> Any:
    """A pointer into an array, which is given as its type and its value."""
    fields = context.make_array(array[0])(context, builder, array[1])
    if config.BOUNDSCHECK:
        for place in (start, builder.add(start, start.type(width - 1))):
            cgutils.do_boundscheck(context, builder, place, fields.nitems)
    return builder.bitcast(builder.gep(fields.data, [start]), _llvm_type(width).as_pointer())


def _call(
    builder: Any, name: str, result: Any, *arguments: Any, flags: tuple[str, ...] = ()
) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    name = f"llvm.{name}.v{arguments[-1].type.count}f32"
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, fastmath=_LOOSE + flags)


def _binary(instructions: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return instructions(builder, *arguments)

        return left(left, left), emit

    return apply


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_LOOSE))

    def implementation(left, right):  # type: ignore[no-untyped-def]
        alike = isinstance(left, _Vector) and left == right
        return (lambda left, right: apply(left, right)) if alike else None

    overload(symbol)(implementation)


maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))

load, broadcast, transpose = loader(LANES), broadcaster(LANES), transposer(LANES)

_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

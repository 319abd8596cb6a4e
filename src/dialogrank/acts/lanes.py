"""A numba type for 24 floats held in vector registers, which LLVM maps onto whatever the processor has.

Why not BLAS: its sums depend on the shape of the batch, so a near tie between two labels could fall differently in
batch and stream; it starts threads; and a call costs more than a whole step over 20 labels. Twenty-four lanes hold
those labels, and four rows of them fill AVX2's registers. Arrays are C-contiguous float32, indexed as if flat.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from dialogrank.kernels import kernel

WIDTH = 24
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_LOWEST_EXPONENT = -25.0  # Keeps products of three exponentials clear of denormal numbers, which are slow.


class _Lanes(types.Type):
    pass


_LANES = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def padded(count: int) -> int:
    """The next multiple of `WIDTH`."""
    return -(-count // WIDTH) * WIDTH


def aligned(values: np.ndarray) -> np.ndarray:
    """A float32 copy that starts on a cache line, its last axis filled with zeros to whole lanes."""
    shape = (*values.shape[:-1], padded(values.shape[-1]))
    size = int(np.prod(shape))
    room = np.zeros(size + 16, np.float32)
    copy = room[-room.ctypes.data % 64 // 4 :][:size].reshape(shape)
    copy[..., : values.shape[-1]] = values
    return copy


def panels(matrix: np.ndarray) -> np.ndarray:
    """An (inputs, outputs) matrix as (outputs / WIDTH, inputs, WIDTH), the order in which kernels read it."""
    return aligned(aligned(matrix).reshape(len(matrix), -1, WIDTH).transpose(1, 0, 2))


def _constant(value: float) -> ir.Constant:
    return ir.Constant(_VECTOR, [float(np.float32(value))] * WIDTH)


def _call(builder: Any, name: str, result: ir.Type, *arguments: Any, flags: tuple[str, ...] = ()) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, arguments, fastmath=flags)


def _lowered(emit: Callable[..., Any], result: types.Type, *kinds: types.Type) -> tuple[Any, Callable[..., Any]]:
    """What numba wants of an intrinsic. `emit` gets arrays as pointers, and floats repeated across the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def operand(kind: types.Type, value: Any) -> Any:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Float):
                single = context.cast(builder, value, kind, types.float32)
                first = builder.insert_element(_constant(0), single, ir.IntType(32)(0))
                return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))
            return value

        emitted = emit(builder, *map(operand, kinds, values))
        return context.get_dummy_value() if result == types.none else emitted

    return result(*kinds), generate


def _address(builder: Any, data: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), _VECTOR.as_pointer())


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _exp(builder: Any, x: Any) -> Any:
    """Taylor's series for exp(x / 64), squared six times: good to 1e-5, and the same on every run."""
    x = _larger(builder, x, _constant(_LOWEST_EXPONENT))
    x = builder.fneg(_larger(builder, builder.fneg(x), _constant(_LOWEST_EXPONENT)))
    x = builder.fmul(x, _constant(1 / 64))
    power = _constant(1 / 120)
    for coefficient in (1 / 24, 1 / 6, 1 / 2, 1, 1):
        power = _call(builder, "fmuladd", _VECTOR, power, x, _constant(coefficient))
    for _ in range(6):
        power = builder.fmul(power, power)
    return power


def _sigmoid(builder: Any, x: Any) -> Any:
    return builder.fdiv(_constant(1), builder.fadd(_constant(1), _exp(builder, builder.fneg(x))))


def _tanh(builder: Any, x: Any) -> Any:
    return _call(builder, "fmuladd", _VECTOR, _sigmoid(builder, builder.fadd(x, x)), _constant(2), _constant(-1))


@intrinsic
def zeros(_: Any) -> Any:
    return _lowered(lambda b: _constant(0), _LANES)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    return _lowered(lambda b, data, at: b.load(_address(b, data, at), align=4), _LANES, array, types.intp)


@intrinsic
def store(_: Any, array: Any, index: Any, x: Any) -> Any:
    return _lowered(lambda b, data, at, x: b.store(x, _address(b, data, at), align=4), types.none, array, types.intp, x)


@intrinsic
def add(_: Any, x: Any, y: Any) -> Any:
    return _lowered(ir.IRBuilder.fadd, _LANES, x, y)


@intrinsic
def times(_: Any, x: Any, y: Any) -> Any:
    return _lowered(ir.IRBuilder.fmul, _LANES, x, y)


@intrinsic
def times_add(_: Any, x: Any, y: Any, z: Any) -> Any:
    return _lowered(lambda b, *xyz: _call(b, "fmuladd", _VECTOR, *xyz), _LANES, x, y, z)


@intrinsic
def larger(_: Any, x: Any, y: Any) -> Any:
    return _lowered(_larger, _LANES, x, y)


@intrinsic
def exp(_: Any, x: Any) -> Any:
    return _lowered(_exp, _LANES, x)


@intrinsic
def sigmoid(_: Any, x: Any) -> Any:
    return _lowered(_sigmoid, _LANES, x)


@intrinsic
def tanh(_: Any, x: Any) -> Any:
    return _lowered(_tanh, _LANES, x)


@intrinsic
def total(_: Any, x: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        return _call(builder, "vector.reduce.fadd", ir.FloatType(), ir.FloatType()(0), x, flags=("reassoc", "nsz"))

    return _lowered(emit, types.float32, x)


@intrinsic
def largest(_: Any, x: Any) -> Any:
    return _lowered(lambda b, x: _call(b, "vector.reduce.fmax", ir.FloatType(), x, flags=("nnan",)), types.float32, x)


@kernel
def add_rows(table: np.ndarray, picks: np.ndarray, out: np.ndarray) -> None:
    """`out[i] += table[picks[i]].sum(0)`."""
    width = table.shape[1]
    for row in range(len(picks)):
        for lane in range(0, width, WIDTH):
            running = load(out, row * width + lane)
            for pick in range(picks.shape[1]):
                running = add(running, load(table, picks[row, pick] * width + lane))
            store(out, row * width + lane, running)

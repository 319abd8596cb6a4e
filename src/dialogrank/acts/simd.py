"""A numba type for 24 floats held in vector registers, which LLVM maps onto whatever the processor has.

Why not BLAS: its sums depend on the shape of the batch, so a near tie between two labels could fall differently in
batch and stream; it starts threads; and a call costs more than a whole step over 20 labels. Twenty-four floats hold
those labels, and four rows of them fill AVX2's registers. Arrays are C-contiguous float32, indexed as if flat.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from dialogrank.arrays.kernels import kernel

WIDTH = 24
_PIECE = 8  # LLVM handles three vectors of eight far better than one of 24.
_VECTOR = ir.VectorType(ir.FloatType(), _PIECE)
_PIECES = ir.ArrayType(_VECTOR, WIDTH // _PIECE)
_LOWEST_EXPONENT = -25.0  # Keeps products of three exponentials clear of denormal numbers, which are slow.


class _Register(types.Type):
    pass


_REGISTER = _Register("Register")
register_model(_Register)(lambda manager, kind: models.PrimitiveModel(manager, kind, _PIECES))


def padded(count: int) -> int:
    """The next multiple of `WIDTH`."""
    return -(-count // WIDTH) * WIDTH


def aligned(values: np.ndarray) -> np.ndarray:
    """A float32 copy that starts on a cache line, its last axis filled with zeros to a multiple of `WIDTH`."""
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
    return ir.Constant(_VECTOR, [float(np.float32(value))] * _PIECE)


def _call(builder: Any, name: str, result: ir.Type, *arguments: Any, flags: tuple[str, ...] = ()) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{_PIECE}f32")
    return builder.call(function, arguments, fastmath=flags)


def _pieces(context: Any, builder: Any, kind: types.Type, value: Any) -> list[Any]:
    """The vectors of a register, or of a float repeated across one."""
    if kind == _REGISTER:
        return cgutils.unpack_tuple(builder, value)
    first = builder.insert_element(_constant(0), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0))
    return [builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), _PIECE)(None))] * _PIECES.count


def _addresses(context: Any, builder: Any, kind: types.Array, array: Any, index: Any) -> list[Any]:
    start = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    first = builder.bitcast(start, _VECTOR.as_pointer())
    return [builder.gep(first, [index.type(piece)]) for piece in range(_PIECES.count)]


def _elementwise(emit: Callable[..., Any], *kinds: types.Type) -> tuple[Any, Callable[..., Any]]:
    """The signature and code generator that numba wants of an intrinsic."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [_pieces(context, builder, kind, value) for kind, value in zip(kinds, values, strict=True)]
        return cgutils.pack_array(builder, [emit(builder, *pieces) for pieces in zip(*operands, strict=True)])

    return _REGISTER(*kinds), generate


def _reduction(combine: Callable[..., Any], name: str, *start: Any) -> tuple[Any, Callable[..., Any]]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = reduce(partial(combine, builder), cgutils.unpack_tuple(builder, values[0]))
        return _call(builder, f"vector.reduce.{name}", ir.FloatType(), *start, vector, flags=("reassoc", "nnan", "nsz"))

    return types.float32(_REGISTER), generate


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
def filled(_: Any, value: Any) -> Any:
    return _elementwise(lambda builder, vector: vector, value)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = _addresses(context, builder, array, *values)
        return cgutils.pack_array(builder, [builder.load(address, align=4) for address in addresses])

    return _REGISTER(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, index: Any, x: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        addresses = _addresses(context, builder, array, *values[:2])
        for vector, address in zip(_pieces(context, builder, x, values[2]), addresses, strict=True):
            builder.store(vector, address, align=4)

    return types.none(array, types.intp, x), generate


@intrinsic
def add(_: Any, x: Any, y: Any) -> Any:
    return _elementwise(ir.IRBuilder.fadd, x, y)


@intrinsic
def times(_: Any, x: Any, y: Any) -> Any:
    return _elementwise(ir.IRBuilder.fmul, x, y)


@intrinsic
def times_add(_: Any, x: Any, y: Any, z: Any) -> Any:
    return _elementwise(lambda b, *xyz: _call(b, "fmuladd", _VECTOR, *xyz), x, y, z)


@intrinsic
def larger(_: Any, x: Any, y: Any) -> Any:
    return _elementwise(_larger, x, y)


@intrinsic
def exp(_: Any, x: Any) -> Any:
    return _elementwise(_exp, x)


@intrinsic
def sigmoid(_: Any, x: Any) -> Any:
    return _elementwise(_sigmoid, x)


@intrinsic
def tanh(_: Any, x: Any) -> Any:
    return _elementwise(_tanh, x)


@intrinsic
def total(_: Any, x: Any) -> Any:
    return _reduction(ir.IRBuilder.fadd, "fadd", ir.FloatType()(0))


@intrinsic
def largest(_: Any, x: Any) -> Any:
    return _reduction(_larger, "fmax")


@kernel
def add_rows(table: np.ndarray, picks: np.ndarray, out: np.ndarray) -> None:
    """`out[i] += table[picks[i]].sum(0)`."""
    width = table.shape[1]
    for row in range(len(picks)):
        for cell in range(0, width, WIDTH):
            running = load(out, row * width + cell)
            for pick in range(picks.shape[1]):
                running = add(running, load(table, picks[row, pick] * width + cell))
            store(out, row * width + cell, running)

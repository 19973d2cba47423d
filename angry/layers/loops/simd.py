"""A strip of neighbouring float32 values that stays in the processor's vector registers.

Numba vectorises plain loops, but keeps their running totals in memory. Strips have ``+``, ``-``, ``*``, ``/`` and
``max``, with each other or with a float32.
"""

import operator
from collections.abc import Callable
from typing import Any

import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

STRIP = 32 if torch.cpu.get_capabilities().get("avx512_f") else 16  # two registers
_VECTOR = ir.VectorType(ir.FloatType(), STRIP)
_instructions: Callable[..., Callable[..., Any]] = intrinsic  # callers leave out a definition's first argument


class _Strip(types.Type):
    pass


_strip = _Strip("strip")
register_model(_Strip)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, STRIP)(None))


def _define(operation: Callable[..., Any], emit: Callable[..., Any]) -> None:
    operands = {(_strip, _strip), (_strip, types.float32), (types.float32, _strip)}
    type_callable(operation)(lambda _: lambda left, right: _strip if (left, right) in operands else None)
    for pair in operands:
        lower_builtin(operation, *pair)(
            lambda _, builder, __, values: emit(builder, *(_spread(builder, value) for value in values))
        )


_define(operator.add, lambda builder, a, b: builder.fadd(a, b))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    first = cgutils.get_item_pointer(context, builder, signature.args[0], array, values[1:3])
    return builder.bitcast(first, _VECTOR.as_pointer())


@_instructions
def strip_of(_: Any, value: Any) -> Any:
    return _strip(types.float32), lambda _, builder, __, values: _spread(builder, values[0])


@_instructions
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """``matrix[row, column : column + STRIP]``, with no check of bounds."""

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(_address(context, builder, *call), align=4)

    return _strip(types.float32[:, ::1], types.intp, types.intp), emit


@_instructions
def store(_: Any, matrix: Any, row: Any, column: Any, strip: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature, values), align=4)

    return types.none(types.float32[:, ::1], types.intp, types.intp, _strip), emit

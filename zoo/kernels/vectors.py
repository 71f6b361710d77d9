"""A Numba type for 16 floats that are computed on together.

Numba's own vectoriser gives up on loops that touch as many places as a Winograd tile does. LLVM
turns these vectors into whatever registers the CPU has. Numba's cache does not notice a change to
this file: delete `__pycache__` after one.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

LANES = 16
intrinsic: Callable[[Any], Any] = extending.intrinsic  # It supplies the first argument.
_FLOATS, _WORDS, _HALVES = (
    ir.VectorType(kind, LANES) for kind in (ir.FloatType(), ir.IntType(32), ir.IntType(16))
)


class _VectorType(types.Type):
    pass


_VECTOR = _VectorType("craftzoo_vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)  # type: ignore[no-untyped-call]


def _words(value: int) -> Any:
    return ir.Constant(_WORDS, [value] * LANES)


def _address(context: Any, builder: Any, kind: Any, array: Any, place: Any) -> Any:
    start = context.make_array(kind)(context, builder, array).data
    vector = _FLOATS if kind.dtype == types.float32 else _HALVES
    return builder.bitcast(builder.gep(start, [place]), vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, place: Any) -> Any:
    """The vector at a flat `place` in a float32 array, or in an int16 array that holds bfloat16."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        loaded = builder.load(_address(context, builder, array, *values), align=2)
        if array.dtype == types.float32:
            return loaded
        return builder.bitcast(builder.shl(builder.zext(loaded, _WORDS), _words(16)), _FLOATS)

    return _VECTOR(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, place: Any, vector: Any) -> Any:
    """The reverse of `load`. It rounds to the nearest bfloat16."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = values[2]
        if array.dtype != types.float32:
            rounded = builder.add(builder.bitcast(value, _WORDS), _words(0x8000))
            value = builder.trunc(builder.lshr(rounded, _words(16)), _HALVES)
        builder.store(value, _address(context, builder, array, *values[:2]), align=2)

    return types.void(array, types.intp, _VECTOR), generate


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """A vector with `number` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        one = builder.insert_element(ir.Constant(_FLOATS, None), values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(one, one, _words(0))

    return _VECTOR(types.float32), generate


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Any:
    def typed(_: Any, a: Any, b: Any) -> Any:
        return _VECTOR(a, b), lambda context, builder, signature, values: emit(builder, *values)

    return intrinsic(typed)


maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
"""The larger number in each lane. A NaN in the first vector is kept."""


def _overload(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))

    def choose(a, b):  # type: ignore[no-untyped-def]  # Numba wants the lambda's own signature.
        return (lambda a, b: apply(a, b)) if a == b == _VECTOR else None

    overload(symbol)(choose)


for _pair in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")):
    _overload(*_pair)

"""A vector of floats for kernels, with `+`, `-` and `*`. numba vectorises only long, simple loops by itself.

Every lane gets the same instructions, so a result does not depend on which lane it was worked out in.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


@register_model(_Lanes)
class _InRegisters(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_TYPE = _Lanes("lanes")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load(context: Any, array: Any, start: Any) -> Any:
    """From a contiguous array of floats, taken as flat. Nothing checks its bounds."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _TYPE(array, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def store(context: Any, array: Any, start: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.int64, _TYPE), generate


@intrinsic  # type: ignore[untyped-decorator]
def spread(context: Any, value: Any) -> Any:
    """One value in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return broadcast(builder, arguments[0], LANES)

    return _TYPE(types.float32), generate


def broadcast(builder: Any, scalar: Any, lanes: int) -> Any:
    vector, index = ir.VectorType(scalar.type, lanes), ir.IntType(32)
    first = builder.insert_element(vector(ir.Undefined), scalar, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, lanes)(None))


def _define(operation: Any, instruction: str) -> None:
    @intrinsic  # type: ignore[untyped-decorator]
    def apply(context: Any, a: Any, b: Any) -> Any:
        return _TYPE(_TYPE, _TYPE), lambda _, builder, __, both: getattr(builder, instruction)(*both)

    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _TYPE else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")

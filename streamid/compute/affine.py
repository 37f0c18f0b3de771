"""Matrix products whose rows may be gathered from anywhere in a buffer.

BLAS would need convolution taps copied out first, starts threads of its own, and rounds a row
differently in batches of different sizes. Here a row's result never depends on its neighbours.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic

from streamid.compute.arrays import Floats, Ints
from streamid.compute.jit import kernel

_LANES = 16
# A tile's sums must fit the vector registers: 32 of 16 lanes with AVX-512, else fewer or shorter.
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_AVX512 = "+avx512f" in _FEATURES
# Only AMD's processors (those with SSE4a) multiply bfloat16 pairs as fast as single floats.
_BFLOAT16 = _AVX512 and "+avx512bf16" in _FEATURES and "+sse4a" in _FEATURES
_ROWS = 8 if _AVX512 else 6
_PANELS = 2 if _AVX512 else 1
_ROWS_A_PASS = 16 * _ROWS  # these stay in cache while the weights go by
_ONE_TAP = np.zeros(1, np.int64)


class Affine:
    """`inputs @ weight.T + bias`, with the weight laid out in panels of 16 outputs.

    `coarse` lets both factors be rounded to bfloat16, where that doubles the speed. Every run that is
    gathered must then have an even start and length.
    """

    def __init__(self, weight: Floats, bias: Floats | None = None, *, coarse: bool = False) -> None:
        self.outputs, self.inputs = weight.shape
        self._paired = coarse and _BFLOAT16 and self.inputs % 2 == 0
        if self._paired:
            weight = _bfloat16_pairs(np.ascontiguousarray(weight, np.float32).ravel()).reshape(
                self.outputs, -1
            )
        panels, depth = -(-self.outputs // _LANES), weight.shape[1]
        self._panels = _aligned_zeros(panels * depth * _LANES).reshape(panels, depth, _LANES)
        for lane in range(_LANES):
            rows = weight[lane::_LANES]
            self._panels[: len(rows), :, lane] = rows
        self._bias = np.zeros(panels * _LANES, np.float32)
        self._bias[: self.outputs] = 0 if bias is None else bias

    def __call__(self, inputs: Floats) -> Floats:
        """[rows, inputs] to [rows, outputs]."""
        if inputs.shape[1] != self.inputs:
            raise ValueError(f"expected rows of {self.inputs} values, got {inputs.shape[1]}")
        starts = np.arange(len(inputs)) * self.inputs
        return self.gathered(np.ascontiguousarray(inputs, np.float32).ravel(), starts, _ONE_TAP, relu=False)

    def gathered(self, buffer: Floats, starts: Ints, taps: Ints, *, relu: bool) -> Floats:
        """Row i is the equally long runs of `buffer` that begin at `starts[i] + taps`, joined."""
        out = np.empty((-(-len(starts) // _ROWS) * _ROWS, len(self._bias)), np.float32)
        floor = np.float32(0) if relu else np.finfo(np.float32).min
        if self._paired:
            buffer, starts, taps = _bfloat16_pairs(buffer), starts >> 1, taps >> 1
        _multiply(buffer, starts, taps, self._panels, self._bias, floor, out, self._paired)
        return out[: len(starts), : self.outputs]


def _aligned_zeros(size: int) -> Floats:
    """A vector load that straddles two cache lines costs double."""
    spare = np.zeros(size + _LANES, np.float32)
    skip = -spare.ctypes.data % 64 // 4
    return spare[skip : skip + size]


@kernel
def _bfloat16_pairs(values: Floats) -> Floats:
    """Two rounded values in the bits of each float."""
    bits, halves = values.view(np.uint32), np.empty(len(values), np.uint16)
    for i in range(len(bits)):
        halves[i] = np.uint32(bits[i] + np.uint32(0x8000)) >> np.uint32(16)
    return halves.view(np.float32)


class _Bfloat16(ir.HalfType):  # type: ignore[misc]
    """An LLVM type that llvmlite lacks."""

    def __new__(cls) -> _Bfloat16:
        return object.__new__(cls)

    def __str__(self) -> str:
        return "bfloat"


def _tile(panel_count: int, *, paired: bool) -> Any:
    """A kernel for _ROWS rows by `panel_count` panels, in LLVM's portable vector operations."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        buffer, starts, taps, panels, bias, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:6], arguments, strict=False)
        )
        floor, row, panel = arguments[6:]
        vector, index = ir.VectorType(ir.FloatType(), _LANES), ir.IntType(64)
        add, mul = builder.add, builder.mul

        def multiply_add(value: Any, weight: Any, total: Any) -> Any:
            name, operands = f"llvm.fmuladd.v{_LANES}f32", [value, weight, total]
            if paired:
                pairs = (
                    builder.bitcast(one, ir.VectorType(_Bfloat16(), 2 * _LANES)) for one in (value, weight)
                )
                name, operands = "llvm.x86.avx512bf16.dpbf16ps.512", [total, *pairs]
            kind = ir.FunctionType(vector, [operand.type for operand in operands])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)

        def vector_at(array: Any, offset: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())

        def broadcast(scalar: Any) -> Any:
            first = builder.insert_element(vector(ir.Undefined), scalar, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), _LANES)(None))

        depth = builder.extract_value(panels.shape, 1)
        run = builder.udiv(depth, taps.nitems)
        columns = [mul(add(panel, index(p)), index(_LANES)) for p in range(panel_count)]
        origins = []
        for r in range(_ROWS):  # rows past the end repeat the tile's first
            inside = builder.icmp_signed("<", add(row, index(r)), starts.nitems)
            which = builder.select(inside, add(row, index(r)), row)
            origins.append(builder.gep(buffer.data, [builder.load(builder.gep(starts.data, [which]))]))
        biases = [builder.load(vector_at(bias, column), align=4) for column in columns]
        sums = [[cgutils.alloca_once_value(builder, b) for b in biases] for _ in range(_ROWS)]

        with cgutils.for_range(builder, taps.nitems) as tap:
            shift = builder.load(builder.gep(taps.data, [tap.index]))
            with cgutils.for_range(builder, run) as step:
                within = mul(add(mul(tap.index, run), step.index), index(_LANES))
                weights = [
                    builder.load(vector_at(panels, add(mul(column, depth), within)), align=4)
                    for column in columns
                ]
                for origin, row_sums in zip(origins, sums, strict=True):
                    value = broadcast(builder.load(builder.gep(origin, [add(shift, step.index)])))
                    for weight, total in zip(weights, row_sums, strict=True):
                        builder.store(multiply_add(value, weight, builder.load(total)), total)

        lowest = broadcast(floor)
        for r, row_sums in enumerate(sums):
            for column, total in zip(columns, row_sums, strict=True):
                result = builder.load(total)
                result = builder.select(builder.fcmp_ordered(">", result, lowest), result, lowest)
                target = vector_at(out, add(mul(add(row, index(r)), bias.nitems), column))
                builder.store(result, target, align=4)

    def typed(
        context: Any, buffer: Any, starts: Any, taps: Any, panels: Any, bias: Any, out: Any,
        floor: Any, row: Any, panel: Any,
    ) -> Any:  # fmt: skip
        scalars = (types.float32, types.int64, types.int64)
        return types.void(buffer, starts, taps, panels, bias, out, *scalars), generate

    return intrinsic(typed)


_wide_tile, _wide_paired_tile = (_tile(_PANELS, paired=paired) for paired in (False, _BFLOAT16))
_narrow_tile, _narrow_paired_tile = (_tile(1, paired=paired) for paired in (False, _BFLOAT16))


@kernel
def _multiply(
    buffer: Floats, starts: Ints, taps: Ints, panels: Floats, bias: Floats, floor: np.float32, out: Floats,
    paired: bool,
) -> None:  # fmt: skip
    wide = len(panels) - len(panels) % _PANELS
    for first in range(0, len(starts), _ROWS_A_PASS):
        last = min(first + _ROWS_A_PASS, len(starts))
        for panel in range(0, wide, _PANELS):
            for row in range(first, last, _ROWS):
                if paired:
                    _wide_paired_tile(buffer, starts, taps, panels, bias, out, floor, row, panel)
                else:
                    _wide_tile(buffer, starts, taps, panels, bias, out, floor, row, panel)
        for panel in range(wide, len(panels)):
            for row in range(first, last, _ROWS):
                if paired:
                    _narrow_paired_tile(buffer, starts, taps, panels, bias, out, floor, row, panel)
                else:
                    _narrow_tile(buffer, starts, taps, panels, bias, out, floor, row, panel)

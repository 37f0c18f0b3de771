"""Matrix products whose rows may be gathered from anywhere in a buffer.

BLAS would need convolution taps copied out first, starts threads of its own, and rounds a row
differently in batches of different sizes. Here a group's results never depend on its neighbours.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic

from streamid.compute.arrays import Floats, Ints
from streamid.compute.jit import kernel
from streamid.compute.lanes import broadcast

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_AVX512 = "+avx512bw" in _FEATURES
# It multiplies two pairs of 16-bit integers in the time that one pair of floats takes.
_PAIR_PRODUCT = "llvm.x86.avx512.pmaddw.d.512" if _AVX512 else "llvm.x86.avx2.pmadd.wd"
_HAS_PAIR_PRODUCT = "+avx2" in _FEATURES
# With both factors of this length, no value overflows 16 bits, and no sum 32.
_INTEGER_LENGTH = np.float32(32_767)
# A tile's sums must fit the vector registers: 32 of 16 lanes with AVX-512, else fewer or shorter.
_LANES, _ROWS = (16, 8) if _AVX512 else (8, 6)
_PANELS = 2
_ROWS_A_PASS = 16 * _ROWS  # these stay in cache while the weights go by
_AT_START = np.zeros(1, np.int64)
_ZERO, _LOWEST = np.float32(0), np.finfo(np.float32).min


class Affine:
    """`inputs @ weight.T + bias`, with the weight laid out in panels of one vector of outputs.

    `coarse` lets both factors be rounded to 16-bit integers, where that doubles the speed. Every run that
    is gathered must then have an even start and length.
    """

    def __init__(self, weight: Floats, bias: Floats | None = None, *, coarse: bool = False) -> None:
        self.outputs, self.inputs = weight.shape
        self._paired = coarse and _HAS_PAIR_PRODUCT and self.inputs % 2 == 0
        panels = -(-self.outputs // _LANES)
        self._bias, self._steps = np.zeros((2, panels * _LANES), np.float32)
        self._bias[: self.outputs] = 0 if bias is None else bias
        if self._paired:
            weight, self._steps[: self.outputs] = _integer_pairs(np.ascontiguousarray(weight, np.float32))
        depth = weight.shape[1]
        self._panels = _aligned_zeros(panels * depth * _LANES).reshape(panels, depth, _LANES)
        for lane in range(_LANES):
            rows = weight[lane::_LANES]
            self._panels[: len(rows), :, lane] = rows

    def __call__(self, inputs: Floats) -> Floats:
        """[rows, inputs] to [rows, outputs]."""
        if inputs.shape[1] != self.inputs:
            raise ValueError(f"expected rows of {self.inputs} values, got {inputs.shape[1]}")
        return self.gathered(np.ascontiguousarray(inputs, np.float32), _AT_START, _AT_START, relu=False)

    def gathered(self, groups: Floats, starts: Ints, taps: Ints, *, relu: bool) -> Floats:
        """For each row of `groups` and each of `starts`, the equally long runs at `start + taps`, joined."""
        rows = len(groups) * len(starts)
        out = np.empty((-(-rows // _ROWS) * _ROWS, len(self._bias)), np.float32)
        floor = _ZERO if relu else _LOWEST
        _multiply(groups, starts, taps, self._panels, self._steps, self._bias, floor, out, self._paired)
        return out[:rows, : self.outputs]


def _aligned_zeros(size: int) -> Floats:
    """A vector load that straddles two cache lines costs double."""
    spare = np.zeros(size + 16, np.float32)
    skip = -spare.ctypes.data % 64 // 4
    return spare[skip : skip + size]


@kernel
def _integer_pairs(rows: Floats) -> tuple[Floats, Floats]:
    """Two rounded values in the bits of each float, and the step of each row's integers."""
    integers, steps = np.empty(rows.shape, np.int16), np.empty(len(rows), np.float32)
    for row in range(len(rows)):
        values, rounded, squares = rows[row], integers[row], np.float32(1e-30)
        for i in range(len(values)):
            squares += values[i] * values[i]
        steps[row] = np.sqrt(squares) / _INTEGER_LENGTH
        scale = np.float32(1) / steps[row]
        for i in range(len(values)):
            rounded[i] = np.int32(np.rint(values[i] * scale))
    return integers.view(np.float32), steps


def _tile(panel_count: int, *, paired: bool) -> Any:
    """A kernel for _ROWS rows by `panel_count` panels, in LLVM's portable vector operations."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        buffer, starts, row_steps, taps, panels, steps, bias, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:8], arguments, strict=False)
        )
        floor, row, panel = arguments[8:]
        vector, index = ir.VectorType(ir.FloatType(), _LANES), ir.IntType(64)
        add, mul = builder.add, builder.mul

        integers = ir.VectorType(ir.IntType(32), _LANES)

        def call(name: str, result: Any, operands: list[Any]) -> Any:
            kind = ir.FunctionType(result, [operand.type for operand in operands])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)

        def multiply_add(value: Any, weight: Any, total: Any) -> Any:
            if not paired:
                return call(f"llvm.fmuladd.v{_LANES}f32", vector, [value, weight, total])
            pairs = [builder.bitcast(v, ir.VectorType(ir.IntType(16), 2 * _LANES)) for v in (value, weight)]
            return add(total, call(_PAIR_PRODUCT, integers, pairs))

        def vector_at(array: Any, offset: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())

        depth = builder.extract_value(panels.shape, 1)
        run = builder.udiv(depth, taps.nitems)
        columns = [mul(add(panel, index(p)), index(_LANES)) for p in range(panel_count)]
        origins, rows = [], []
        for r in range(_ROWS):  # rows past the end repeat the tile's first
            inside = builder.icmp_signed("<", add(row, index(r)), starts.nitems)
            which = builder.select(inside, add(row, index(r)), row)
            origins.append(builder.gep(buffer.data, [builder.load(builder.gep(starts.data, [which]))]))
            rows.append(which)
        firsts = [integers(None) if paired else builder.load(vector_at(bias, c), align=4) for c in columns]
        sums = [[cgutils.alloca_once_value(builder, first) for first in firsts] for _ in range(_ROWS)]

        with cgutils.for_range(builder, taps.nitems) as tap:
            shift = builder.load(builder.gep(taps.data, [tap.index]))
            with cgutils.for_range(builder, run) as step:
                within = mul(add(mul(tap.index, run), step.index), index(_LANES))
                weights = [
                    builder.load(vector_at(panels, add(mul(column, depth), within)), align=4)
                    for column in columns
                ]
                for origin, row_sums in zip(origins, sums, strict=True):
                    value = broadcast(
                        builder, builder.load(builder.gep(origin, [add(shift, step.index)])), _LANES
                    )
                    for weight, total in zip(weights, row_sums, strict=True):
                        builder.store(multiply_add(value, weight, builder.load(total)), total)

        lowest = broadcast(builder, floor, _LANES)
        for r, row_sums in enumerate(sums):
            for column, total in zip(columns, row_sums, strict=True):
                result = builder.load(total)
                if paired:
                    step, offset = (builder.load(vector_at(own, column), align=4) for own in (steps, bias))
                    row_step = builder.load(builder.gep(row_steps.data, [rows[r]]))
                    step = builder.fmul(step, broadcast(builder, row_step, _LANES))
                    result = builder.fadd(builder.fmul(builder.sitofp(result, vector), step), offset)
                result = builder.select(builder.fcmp_ordered(">", result, lowest), result, lowest)
                target = vector_at(out, add(mul(add(row, index(r)), bias.nitems), column))
                builder.store(result, target, align=4)

    def typed(
        context: Any, buffer: Any, starts: Any, row_steps: Any, taps: Any, panels: Any, steps: Any, bias: Any,
        out: Any, floor: Any, row: Any, panel: Any,
    ) -> Any:  # fmt: skip
        scalars = (types.float32, types.int64, types.int64)
        return types.void(buffer, starts, row_steps, taps, panels, steps, bias, out, *scalars), generate

    return intrinsic(typed)


_wide_tile, _wide_paired_tile = (_tile(_PANELS, paired=paired) for paired in (False, _HAS_PAIR_PRODUCT))
_narrow_tile, _narrow_paired_tile = (_tile(1, paired=paired) for paired in (False, _HAS_PAIR_PRODUCT))


@kernel
def _multiply(
    groups: Floats, own_starts: Ints, taps: Ints, panels: Floats, steps: Floats, bias: Floats,
    floor: np.float32, out: Floats, paired: bool,
) -> None:  # fmt: skip
    group_steps, halving = np.ones(len(groups), np.float32), int(paired)
    if paired:
        groups, group_steps = _integer_pairs(groups)
    starts = np.empty(len(groups) * len(own_starts), np.int64)
    buffer, row_steps, taps = groups.ravel(), np.empty(len(starts), np.float32), taps >> halving
    for group in range(len(groups)):
        for i in range(len(own_starts)):
            starts[group * len(own_starts) + i] = group * groups.shape[1] + (own_starts[i] >> halving)
            row_steps[group * len(own_starts) + i] = group_steps[group]
    wide = len(panels) - len(panels) % _PANELS
    for first in range(0, len(starts), _ROWS_A_PASS):
        last = min(first + _ROWS_A_PASS, len(starts))
        for panel in range(0, wide, _PANELS):
            for row in range(first, last, _ROWS):
                if paired:
                    _wide_paired_tile(
                        buffer, starts, row_steps, taps, panels, steps, bias, out, floor, row, panel
                    )
                else:
                    _wide_tile(buffer, starts, row_steps, taps, panels, steps, bias, out, floor, row, panel)
        for panel in range(wide, len(panels)):
            for row in range(first, last, _ROWS):
                if paired:
                    _narrow_paired_tile(
                        buffer, starts, row_steps, taps, panels, steps, bias, out, floor, row, panel
                    )
                else:
                    _narrow_tile(buffer, starts, row_steps, taps, panels, steps, bias, out, floor, row, panel)

"""Numba intrinsics that treat one row of a padded matrix as a single value.

The row's width is a compile-time constant, so LLVM holds it in vector registers, as blocks of `SIMD_WIDTH`
floats. No instruction set is named: LLVM splits a block into the registers that the CPU has.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

from rbmrec.linalg.arrays import SIMD_WIDTH

intrinsic: Any = extending.intrinsic  # it drops the first parameter, which its type does not express
_BLOCK_TYPE = ir.VectorType(ir.FloatType(), SIMD_WIDTH)
_FAST_MATH_FLAGS = ("reassoc", "contract", "nsz")


class RowType(types.Type):
    """The Numba type of `width` floats."""

    def __init__(self, width: int) -> None:
        super().__init__(f"Row({width})")
        self.block_count = width // SIMD_WIDTH


@register_model(RowType)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: RowType) -> None:
        super().__init__(manager, row, ir.ArrayType(_BLOCK_TYPE, row.block_count))


def _get_address(context: Any, builder: Any, signature: Any, arguments: Any, stride: int) -> Any:
    """Point at element `index * stride` of an array, given the array and `index` as the first arguments."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(data, [builder.mul(index, index.type(stride))])


def _get_block_addresses(context: Any, builder: Any, signature: Any, arguments: Any, row: RowType) -> Any:
    address = _get_address(context, builder, signature, arguments, row.block_count * SIMD_WIDTH)
    first_block = builder.bitcast(address, _BLOCK_TYPE.as_pointer())
    return [builder.gep(first_block, [cgutils.intp_t(block)]) for block in range(row.block_count)]


@intrinsic(prefer_literal=True)
def load_row(_: Any, matrix: Any, index: Any, width: Any) -> Any:
    """Return `matrix[index]`, for a matrix of the constant `width`."""
    row = RowType(width.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = _get_block_addresses(context, builder, signature, arguments, row)
        return cgutils.pack_array(builder, [builder.load(address, align=4) for address in addresses])

    return row(matrix, index, width), generate


@intrinsic
def store_row(_: Any, matrix: Any, index: Any, row: Any) -> Any:
    """Set `matrix[index] = row`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for block, address in enumerate(_get_block_addresses(context, builder, signature, arguments, row)):
            builder.store(builder.extract_value(arguments[2], block), address, align=4)

    return types.void(matrix, index, row), generate


@intrinsic
def multiply_add(_: Any, values: Any, index: Any, row: Any, accumulator: Any) -> Any:
    """Return `values[index] * row + accumulator`.

    If one of the two rows is K times as long as the other, it has K sections, and `values[index]` has one
    value for each. The sections of a long `row` are summed; those of a long `accumulator` stay separate.
    """
    short_count, long_count = sorted([accumulator.block_count, row.block_count])

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        blocks = cgutils.unpack_tuple(builder, arguments[2])
        sums = cgutils.unpack_tuple(builder, arguments[3])
        first_value = _get_address(context, builder, signature, arguments, long_count // short_count)
        for block in range(long_count):
            value = builder.load(builder.gep(first_value, [cgutils.intp_t(block // short_count)]))
            lane = builder.insert_element(_BLOCK_TYPE(None), value, cgutils.int32_t(0))
            factor = builder.shuffle_vector(lane, lane, ir.VectorType(cgutils.int32_t, SIMD_WIDTH)(None))
            product = builder.fmul(factor, blocks[block % len(blocks)], flags=_FAST_MATH_FLAGS)
            sums[block % len(sums)] = builder.fadd(sums[block % len(sums)], product, flags=_FAST_MATH_FLAGS)
        return cgutils.pack_array(builder, sums)

    return accumulator(values, index, row, accumulator), generate


@intrinsic
def compute_dot_product(_: Any, left: Any, right: Any) -> Any:
    """Return `left @ right` for two rows, summed in a fixed order."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(*(cgutils.unpack_tuple(builder, row) for row in arguments), strict=True)
        total = builder.fmul(*next(pairs), flags=["nsz"])  # Numba allows reordering where no flag is set
        for blocks in pairs:
            total = builder.fadd(total, builder.fmul(*blocks, flags=["contract"]), flags=["contract"])
        while lane_count := total.type.count // 2:
            lanes = ir.VectorType(cgutils.int32_t, lane_count)
            lower = builder.shuffle_vector(total, total, lanes(list(range(lane_count))))
            upper = builder.shuffle_vector(total, total, lanes(list(range(lane_count, 2 * lane_count))))
            total = builder.fadd(lower, upper, flags=["nsz"])
        return builder.extract_element(total, cgutils.int32_t(0))

    return types.float32(left, right), generate


@intrinsic
def prefetch(_: Any, values: Any, index: Any) -> Any:
    """Start loading `values[index]` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _get_address(context, builder, signature, arguments, 1)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, high locality, data cache

    return types.void(values, index), generate

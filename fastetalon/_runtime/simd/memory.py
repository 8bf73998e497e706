"""Moving vectors to and from C-contiguous arrays.

An index is a tuple, or one integer counted over the flattened array. It never wraps round.
Under NUMBA_BOUNDSCHECK=1 an access that would leave the array raises IndexError.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, config, types

from fastetalon._runtime.cpu import FEATURES, HAS_MASKS
from fastetalon._runtime.simd.arithmetic import fenced
from fastetalon._runtime.simd.lanes import vector_of
from fastetalon._runtime.simd.vector import (
    INT32,
    Emitter,
    Value,
    VectorType,
    constant,
    primitive,
    suffix,
)

_INDEX = ir.IntType(64)


def _stored(array: Any) -> Any:
    """Return the dtype in memory: a bool is a byte there."""
    return types.uint8 if array.dtype == types.boolean else array.dtype


def _loaded(array: Any, index: Any, lanes: Any, *_: Any) -> VectorType | None:
    return vector_of(_stored(array), lanes)


def _nothing(*_: Any) -> Any:
    return types.none


def _locate(code: Emitter, array: Value, index: Value) -> tuple[Any, Any]:
    """Return an array's fields, and the flat index of `array[index]`."""
    builder = code.builder
    if array.kind.layout != "C":
        raise TypeError(f"vectors need a C-contiguous array, not {array.kind}")
    fields = code.context.make_array(array.kind)(code.context, builder, array.llvm)
    if not isinstance(index.kind, types.BaseTuple):
        return fields, code.scalar(index, types.int64)
    offset = _INDEX(0)
    indices = map(Value, index.kind, cgutils.unpack_tuple(builder, index.llvm))
    for size, at in zip(cgutils.unpack_tuple(builder, fields.shape), indices, strict=True):
        offset = builder.add(builder.mul(offset, size), code.scalar(at, types.int64))
    return fields, offset


def _address(code: Emitter, array: Value, index: Value, count: Any) -> Any:
    """Return a pointer to `array[index]`, where `count` elements will be touched."""
    builder, (fields, offset) = code.builder, _locate(code, array, index)
    if config.BOUNDSCHECK:
        with builder.if_then(builder.icmp_signed(">", count, _INDEX(0))):
            for touched in (offset, builder.sub(builder.add(offset, count), _INDEX(1))):
                cgutils.do_boundscheck(code.context, builder, touched, fields.nitems)
    return builder.gep(fields.data, [offset])


def vector_pointer(code: Emitter, array: Value, index: Value, kind: VectorType) -> Any:
    """Return the pointer to a whole vector at a flat index."""
    if kind.dtype != _stored(array.kind):
        raise TypeError(f"{kind} does not match {array.kind}")
    address = _address(code, array, index, _INDEX(kind.lanes))
    return code.builder.bitcast(address, code.llvm_type(kind).as_pointer())


def _first_lanes(code: Emitter, kind: VectorType, count: Value) -> tuple[Any, Any]:
    """Return `count` clipped to the lanes, and the mask of that many."""
    builder, wanted = code.builder, code.scalar(count, types.int64)
    for symbol, limit in (("<", _INDEX(kind.lanes)), (">", _INDEX(0))):
        wanted = builder.select(builder.icmp_signed(symbol, wanted, limit), wanted, limit)
    limits = code.vector(Value(types.int64, wanted), VectorType(types.int32, kind.lanes))
    return wanted, builder.icmp_signed("<", constant(INT32, range(kind.lanes)), limits)


def _copy_first(builder: Any, source: Any, target: Any, count: Any, lanes: int) -> None:
    """Copy up to `lanes` elements between pointers, in a piece for each set bit of `count`."""
    for size in (1 << bit for bit in range(lanes.bit_length())):
        piece = ir.VectorType(source.type.pointee, size).as_pointer()
        with builder.if_then(cgutils.is_not_null(builder, builder.and_(count, _INDEX(size)))):
            done = [builder.and_(count, _INDEX(-2 * size))]
            here, there = (builder.bitcast(builder.gep(p, done), piece) for p in (source, target))
            builder.store(builder.load(here, align=1), there, align=1)


def _staged(builder: Any, x: Any) -> tuple[Any, Any]:
    """Put a vector on the stack, and return pointers to it and to its first element."""
    with builder.goto_entry_block():
        space = builder.alloca(x.type)
    builder.store(x, space)
    return space, builder.bitcast(space, x.type.element.as_pointer())


def _keep_first(code: Emitter, x: Any, kind: VectorType, count: Any) -> Any:
    """Zero the other lanes by a window on a table, since LLVM takes long masks apart bit by bit."""
    builder, lane = code.builder, ir.IntType(kind.dtype.bitwidth)
    name, window = f"first_lanes.{suffix(kind)}", ir.VectorType(lane, kind.lanes)
    table = builder.module.globals.get(name) or cgutils.global_constant(
        builder.module, name, constant(lane, [-1] * kind.lanes + [0] * kind.lanes)
    )
    start = builder.gep(
        builder.bitcast(table, lane.as_pointer()), [builder.sub(_INDEX(kind.lanes), count)]
    )
    mask = builder.load(builder.bitcast(start, window.as_pointer()), align=1)
    return builder.bitcast(builder.and_(builder.bitcast(x, window), mask), x.type)


def load_masked(code: Emitter, array: Value, index: Value, kind: VectorType, count: Value) -> Any:
    """Emit `load_first`."""
    builder, vector = code.builder, code.llvm_type(kind)
    (wanted, mask), zero = _first_lanes(code, kind, count), ir.Constant(vector, None)
    address = _address(code, array, index, wanted)
    pointer = builder.bitcast(address, vector.as_pointer())
    if HAS_MASKS or ("avx" in FEATURES and kind.dtype.bitwidth >= 32):
        name = f"llvm.masked.load.{suffix(kind)}.p0"
        return code.call(name, vector, pointer, INT32(1), mask, zero)
    # LLVM would branch on each lane. Only at the array's end can a whole vector not be read.
    fields, offset = _locate(code, array, index)
    fits = builder.and_(
        builder.icmp_signed(">=", offset, _INDEX(0)),
        builder.icmp_signed("<=", builder.add(offset, _INDEX(kind.lanes)), fields.nitems),
    )
    fits = builder.or_(fits, builder.icmp_signed("==", wanted, _INDEX(kind.lanes)))
    inside = builder.block
    with builder.if_then(builder.not_(fits), likely=False):
        space, elements = _staged(builder, zero)
        _copy_first(builder, address, elements, wanted, kind.lanes)
        outside = builder.block
    source = builder.phi(pointer.type)
    source.add_incoming(pointer, inside)
    source.add_incoming(space, outside)
    return _keep_first(code, builder.load(source, align=1), kind, wanted)


@primitive(_loaded)
def load(code: Emitter, array: Value, index: Value, lanes: Value) -> Any:
    """Load `lanes` consecutive elements."""
    return code.builder.load(vector_pointer(code, array, index, code.result), align=1)


@primitive(_nothing)
def store(code: Emitter, array: Value, index: Value, x: Value) -> None:
    """Store a vector in consecutive elements."""
    builder, value, bits = code.builder, x.llvm, x.kind.dtype.bitwidth
    if "avx" in FEATURES and not HAS_MASKS and bits >= 32 and x.kind.lanes > 1:
        # LLVM would make a masked store of a choice between the old value and a new one.
        floats = VectorType(types.float32 if bits == 32 else types.float64, x.kind.lanes)
        value = fenced(code, builder.bitcast(value, code.llvm_type(floats)), floats)
        value = builder.bitcast(value, x.llvm.type)
    builder.store(value, vector_pointer(code, array, index, x.kind), align=1)


@primitive(_loaded)
def load_first(code: Emitter, array: Value, index: Value, lanes: Value, count: Value) -> Any:
    """Load the first `count` lanes (any integer) and make the others zero."""
    return load_masked(code, array, index, code.result, count)


@primitive(_nothing)
def store_first(code: Emitter, array: Value, index: Value, x: Value, count: Value) -> None:
    """Store the first `count` lanes (any integer)."""
    builder, lanes = code.builder, x.kind.lanes
    wanted, mask = _first_lanes(code, x.kind, count)
    address = _address(code, array, index, wanted)
    pointer = builder.bitcast(address, x.llvm.type.as_pointer())
    if HAS_MASKS:
        name = f"llvm.masked.store.{suffix(x.kind)}.p0"
        code.call(name, ir.VoidType(), x.llvm, pointer, INT32(1), mask)
        return
    with builder.if_else(builder.icmp_signed("==", wanted, _INDEX(lanes))) as (whole, part):
        with whole:
            builder.store(x.llvm, pointer, align=1)
        with part:
            _copy_first(builder, _staged(builder, x.llvm)[1], address, wanted, lanes - 1)


@primitive(lambda array, index: _stored(array))
def item(code: Emitter, array: Value, index: Value) -> Any:
    """Load one element, without the test for a negative index that `array[index]` pays."""
    return code.builder.load(_address(code, array, index, _INDEX(1)))


@primitive(
    lambda dtype, size: (
        types.Array(dtype.dtype, 1, "C") if isinstance(size, types.IntegerLiteral) else None
    )
)
def scratch(code: Emitter, dtype: Value, size: Value) -> Any:
    """Return a small uninitialised array of constant size on the stack. Never return it."""
    context, builder, count = code.context, code.builder, size.kind.literal_value
    element = context.get_data_type(code.result.dtype)
    with builder.goto_entry_block():
        space = builder.alloca(ir.ArrayType(element, count))
        space.align = 64
    array = context.make_array(code.result)(context, builder)
    itemsize = _INDEX(context.get_abi_sizeof(element))
    context.populate_array(
        array,
        data=builder.bitcast(space, element.as_pointer()),
        shape=[_INDEX(count)],
        strides=[itemsize],
        itemsize=itemsize,
        meminfo=None,
    )
    return array._getvalue()

"""Moving vectors to and from C-contiguous arrays.

An index is a tuple, or one integer counted over the flattened array. It never wraps round.
Under NUMBA_BOUNDSCHECK=1 an access that would leave the array raises IndexError.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, config, types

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


def _address(code: Emitter, array: Value, index: Value, count: Any) -> Any:
    """Return a pointer to `array[index]`, where `count` elements will be touched."""
    builder = code.builder
    if array.kind.layout != "C":
        raise TypeError(f"vectors need a C-contiguous array, not {array.kind}")
    fields = code.context.make_array(array.kind)(code.context, builder, array.llvm)
    if isinstance(index.kind, types.BaseTuple):
        offset = _INDEX(0)
        indices = map(Value, index.kind, cgutils.unpack_tuple(builder, index.llvm))
        for size, at in zip(cgutils.unpack_tuple(builder, fields.shape), indices, strict=True):
            offset = builder.add(builder.mul(offset, size), code.scalar(at, types.int64))
    else:
        offset = code.scalar(index, types.int64)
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


def masked_access(code: Emitter, array: Value, index: Value, kind: VectorType, count: Value) -> Any:
    """Return the pointer, alignment and mask that LLVM's masked accesses take."""
    builder, wanted = code.builder, code.scalar(count, types.int64)
    for symbol, limit in (("<", _INDEX(kind.lanes)), (">", _INDEX(0))):
        wanted = builder.select(builder.icmp_signed(symbol, wanted, limit), wanted, limit)
    limits = code.vector(Value(types.int64, wanted), VectorType(types.int32, kind.lanes))
    mask = builder.icmp_signed("<", constant(INT32, range(kind.lanes)), limits)
    address = _address(code, array, index, wanted)
    return builder.bitcast(address, code.llvm_type(kind).as_pointer()), INT32(1), mask


@primitive(_loaded)
def load(code: Emitter, array: Value, index: Value, lanes: Value) -> Any:
    """Load `lanes` consecutive elements."""
    return code.builder.load(vector_pointer(code, array, index, code.result), align=1)


@primitive(_nothing)
def store(code: Emitter, array: Value, index: Value, x: Value) -> None:
    """Store a vector in consecutive elements."""
    code.builder.store(x.llvm, vector_pointer(code, array, index, x.kind), align=1)


@primitive(_loaded)
def load_first(code: Emitter, array: Value, index: Value, lanes: Value, count: Value) -> Any:
    """Load the first `count` lanes (any integer) and make the others zero."""
    returns = code.llvm_type(code.result)
    access = masked_access(code, array, index, code.result, count)
    name = f"llvm.masked.load.{suffix(code.result)}.p0"
    return code.call(name, returns, *access, ir.Constant(returns, None))


@primitive(_nothing)
def store_first(code: Emitter, array: Value, index: Value, x: Value, count: Value) -> None:
    """Store the first `count` lanes (any integer)."""
    access = masked_access(code, array, index, x.kind, count)
    code.call(f"llvm.masked.store.{suffix(x.kind)}.p0", ir.VoidType(), x.llvm, *access)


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

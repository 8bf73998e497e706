"""The vector type, its operators, and the decorator that defines a primitive on it."""

import inspect
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, cast

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

# A vector exists only in compiled code, so the type checker sees nothing of it.
Vector: TypeAlias = Any
INT32 = ir.IntType(32)


class VectorType(types.Type):  # type: ignore[misc]
    """`lanes` values of one dtype. LLVM splits a wide vector over as many registers as it needs."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: VectorType) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


class Value(NamedTuple):
    """An argument of a primitive: its Numba type and its LLVM value."""

    kind: Any
    llvm: Any


class Emitter(NamedTuple):
    """What a primitive emits its instructions with; `result` is the Numba type it must return."""

    context: Any
    builder: Any
    result: Any

    def llvm_type(self, kind: Any) -> Any:
        """Return the LLVM type of a Numba type."""
        return self.context.get_value_type(kind)

    def scalar(self, value: Value, dtype: Any) -> Any:
        """Return a scalar converted to `dtype`."""
        return self.context.cast(self.builder, value.llvm, value.kind, dtype)

    def vector(self, value: Value, kind: VectorType) -> Any:
        """Return a vector as it is, or a scalar copied to every lane of `kind`."""
        if isinstance(value.kind, VectorType):
            if value.kind != kind:
                raise TypeError(f"expected {kind}, not {value.kind}")
            return value.llvm
        empty = ir.Constant(self.llvm_type(kind), ir.Undefined)
        first = self.builder.insert_element(empty, self.scalar(value, kind.dtype), INT32(0))
        return self.shuffle(first, first, [0] * kind.lanes)

    def shuffle(self, first: Any, second: Any, picks: Any) -> Any:
        """Return the lanes `picks` of two vectors laid end to end."""
        return self.builder.shuffle_vector(first, second, constant(INT32, picks))

    def call(self, name: str, returns: Any, *arguments: Any) -> Any:
        """Call an LLVM intrinsic by its full name."""
        signature = ir.FunctionType(returns, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, arguments)


def constant(element: Any, values: Any) -> Any:
    """Return an LLVM vector constant."""
    lanes = [element(value) for value in values]
    return ir.Constant(ir.VectorType(element, len(lanes)), lanes)


def suffix(kind: VectorType) -> str:
    """Return the part of an LLVM intrinsic's name that stands for `kind`, such as v16f32."""
    bits = 1 if kind.dtype == types.boolean else kind.dtype.bitwidth
    return f"v{kind.lanes}{'f' if is_float(kind) else 'i'}{bits}"


def is_float(kind: VectorType) -> bool:
    """Tell whether the lanes are floating-point."""
    return isinstance(kind.dtype, types.Float)


def is_signed(kind: VectorType) -> bool:
    """Tell whether the lanes are signed integers."""
    return bool(getattr(kind.dtype, "signed", False))


def first_vector(*kinds: Any) -> Any:
    """Return the first vector type among a call's arguments, or None."""
    return next((kind for kind in kinds if isinstance(kind, VectorType)), None)


def primitive(returns: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Turn `emit(emitter, *values)` into a function that kernels can call.

    `returns` maps the arguments' Numba types to the result's. Lane counts must be constants.
    """

    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            emitter = Emitter(context, builder, signature.return_type)
            result = emit(emitter, *map(Value, signature.args, arguments))
            return context.get_dummy_value() if result is None else result

        def resolve(_: Any, *kinds: Any) -> Any:
            result = returns(*kinds)
            return None if result is None else (result(*kinds), generate)

        resolve.__name__, resolve.__qualname__ = emit.__name__, emit.__qualname__
        resolve.__doc__ = emit.__doc__
        resolve.__signature__ = inspect.signature(emit)  # type: ignore[attr-defined]
        return cast(Callable[..., Any], intrinsic(prefer_literal=True)(resolve))

    return define


def _define_operator(
    functions: list[Any], emit: Callable[[Any, VectorType, Any, Any], Any], *, compares: bool
) -> None:
    """Define a binary operator between vectors, or between a vector and a scalar."""

    def typer(left: Any, right: Any) -> Any:
        kind = first_vector(left, right)
        return VectorType(types.boolean, kind.lanes) if kind and compares else kind

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        emitter, kind = Emitter(context, builder, None), first_vector(*signature.args)
        left, right = (emitter.vector(x, kind) for x in map(Value, signature.args, arguments))
        return emit(builder, kind, left, right)

    for function in functions:
        type_callable(function)(lambda _: typer)
        lower_builtin(function, VectorType, VectorType)(lower)
        lower_builtin(function, VectorType, types.Number)(lower)
        lower_builtin(function, types.Number, VectorType)(lower)


def _define_arithmetic(name: str, floating: str, signed: str, unsigned: str) -> None:
    def emit(builder: Any, kind: VectorType, left: Any, right: Any) -> Any:
        instruction = floating if is_float(kind) else signed if is_signed(kind) else unsigned
        return getattr(builder, instruction)(left, right)

    functions = [getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")]
    _define_operator(functions, emit, compares=False)


def compare(builder: Any, symbol: str, kind: VectorType, left: Any, right: Any) -> Any:
    """Emit a lane-wise comparison; as in Python, NaN satisfies only `!=`."""
    if is_float(kind):
        method = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
    else:
        method = builder.icmp_signed if is_signed(kind) else builder.icmp_unsigned
    return method(symbol, left, right)


def _define_comparison(name: str, symbol: str) -> None:
    def emit(builder: Any, kind: VectorType, left: Any, right: Any) -> Any:
        return compare(builder, symbol, kind, left, right)

    _define_operator([getattr(operator, name)], emit, compares=True)


_define_arithmetic("add", "fadd", "add", "add")
_define_arithmetic("sub", "fsub", "sub", "sub")
_define_arithmetic("mul", "fmul", "mul", "mul")
_define_arithmetic("truediv", "fdiv", "sdiv", "udiv")
_define_arithmetic("and", "and_", "and_", "and_")
_define_arithmetic("or", "or_", "or_", "or_")
_define_arithmetic("xor", "xor", "xor", "xor")
_define_arithmetic("lshift", "shl", "shl", "shl")
_define_arithmetic("rshift", "ashr", "ashr", "lshr")
_define_comparison("lt", "<")
_define_comparison("le", "<=")
_define_comparison("gt", ">")
_define_comparison("ge", ">=")
_define_comparison("eq", "==")
_define_comparison("ne", "!=")

"""The calls that take their operator as an argument."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, SupportsIndex

from numpy import ndarray

from ._call import over_segments
from ._core import Call, direct_call
from ._docstrings import documented, documented_with
from ._function import operator_of
from ._hints import (
    ArrayLike,
    Axis,
    Communicator,
    DType,
    Initials,
    OneAxis,
    Op,
    Order,
    Outs,
    Result,
    ScalarFunction,
    Stream,
)
from ._map import MAX_INPUTS
from ._min_count import counted_call
from ._named import Named
from ._needs_adapter import NeedsAdapter
from ._operation import Operation, operation_of
from ._operators import BUILTINS, EXACT, OPERATORS, Operator
from ._ranks import Pending, failing_together, shared, start_over_ranks
from ._request import DIRECT, Request, adapt, is_compiling, perform
from ._statistics import correction_of
from ._user_code import code_of

#: The operators that `op` may name.
_OF_ONE_ARRAY = {name: each for name, each in BUILTINS.items() if not each.two_arrays}
#: The others, which only lanefold's own functions ask for.
_OF_FUNCTIONS_ALONE = OPERATORS.keys() - _OF_ONE_ARRAY.keys()


def by_name(op: Op) -> Any:
    """`op`, with names in place of lanefold's own functions, and a tuple in place of a list."""
    if isinstance(op, (tuple, list)):
        return tuple([each.__name__ if isinstance(each, Named) else each for each in op])
    return op.__name__ if isinstance(op, Named) else op


def names_of(op: Op) -> tuple[Any, ...]:
    """The name, or the function, of each operator of an `op` argument."""
    named = by_name(op)
    return named if isinstance(named, tuple) else (named,)


def per_operator(op: Op, argument: Any) -> tuple[Any, ...]:
    """An argument that is one value, or a tuple with one for each operator of `op`."""
    return argument if isinstance(argument, tuple) else (argument,) * len(names_of(op))


def packed(op: Op, entries: Sequence[Any]) -> Any:
    """An entry for each operator, in the form of `op`: a tuple, or the only one."""
    return tuple(entries) if isinstance(op, (tuple, list)) else entries[0]


def unpacked(results: Any) -> tuple[Any, ...]:
    """The result of each operator, from what a call returned."""
    return results if isinstance(results, tuple) else (results,)


def _named(name: str) -> Operator:
    if name in _OF_ONE_ARRAY:
        return _OF_ONE_ARRAY[name]
    if name in BUILTINS:
        raise ValueError(f"{name} takes two arrays; call lanefold.{name}(x, y)")
    raise ValueError(f"there is no operator {name!r}; the names are {', '.join(_OF_ONE_ARRAY)}")


def _exact(operators: tuple[Operator, ...]) -> tuple[Operator, ...]:
    """The sums become exact; or if there is none, the means."""
    chosen = [each for each in operators if EXACT.get(each.name) and each.row]
    chosen = [each for each in chosen if each.is_sum] or chosen
    if not chosen:
        raise TypeError(
            f"exact goes with {' or '.join(name for name in EXACT if name in _OF_ONE_ARRAY)}"
        )
    return tuple(EXACT[each.name] if each in chosen else each for each in operators)


@lru_cache(maxsize=1024)
def _operation_named(op: str | tuple[str, ...], exact: bool) -> Operation:
    several = isinstance(op, tuple)
    operators = tuple(map(_named, op if isinstance(op, tuple) else (op,)))
    if not operators:
        raise ValueError("op names no operator")
    return operation_of(_exact(operators) if exact else operators, several)


def operation_for(op: Op, exact: bool, correction: float) -> Operation:
    """What an `op` argument asks for."""
    op = by_name(op)
    if callable(op):
        operators = (operator_of(op),)
        operation = operation_of(_exact(operators) if exact else operators, False)
    else:
        for name in op if isinstance(op, tuple) else (op,):
            if not isinstance(name, str):
                raise TypeError(f"op takes a name, several names or one function, not {name!r}")
        operation = _operation_named(op, bool(exact))
    if correction and not operation.takes_correction:
        raise TypeError("ddof and correction go with var, std or their nan forms")
    return operation


def operation_in(request: Request) -> Operation:
    """What a request asks for, less its weights."""
    op, names = by_name(request.op), names_of(request.op)
    if request.f is None and any(isinstance(x, str) and x in _OF_FUNCTIONS_ALONE for x in names):
        operators = tuple((EXACT if request.exact else OPERATORS)[name] for name in names)
        return operation_of(operators, isinstance(op, tuple))
    plain = operation_for(op, request.exact, request.correction)
    if request.f is None:
        return plain
    return operation_of(plain.operators, plain.several, code_of(request.f))


def checked_call(request: Request, operation: Operation | None = None) -> Call:
    """The call of a request. One for axes also needs its `operation_in`."""
    r = request
    return counted_call(
        operation or operation_for(r.op, r.exact, r.correction),
        lambda each: Call(
            each, r.arrays, r.dtype, r.out, r.initial, r.where, r.stream, r.correction, r.weights
        ),
        r.min_count,
        r.fill_value,
    )


def _over_axes(request: Request, comm: Communicator | None = None) -> Any:
    r = request
    with failing_together(comm):
        operation = operation_in(r)
    return direct_call(
        operation, r.arrays, r.axis, r.keepdims, r.dtype, r.out, r.initial, r.where, r.stream, comm,
        r.order, r.weights, r.correction,
    )  # fmt: skip


DIRECT["axes"] = _over_axes
DIRECT["segments"] = lambda r: over_segments(checked_call(r), r.integers, r.axis)


@documented
def reduce(
    a: ArrayLike,
    op: Op,
    axis: Axis = None,
    *,
    dtype: DType = None,
    out: Outs = None,
    keepdims: bool = False,
    initial: Initials = None,
    where: ArrayLike = True,
    ddof: float = 0,
    correction: float | None = None,
    exact: bool = False,
    weights: ArrayLike | None = None,
    order: Order = "K",
    stream: Stream = None,
    comm: Communicator | None = None,
) -> Result:
    """Reduce with a named operator, with several in one pass, or with a function.

    Several names give a tuple, and take one as `out` and as `initial`. `exact` is for the sums
    among them, or for the means if there is no sum, and `ddof` for the spreads. Numba compiles a
    function, which keeps the array's type, and needs `initial` where there may be no values.

    Examples
    --------
    >>> low, high = lf.reduce([3, 1, 4, 1, 5], ("min", "max"))
    >>> int(low), int(high)
    (1, 5)
    """
    correction, adapter = correction_of(ddof, correction, comm), None
    if type(a) is ndarray or comm is not None or not is_compiling():
        try:  # `failing_together` and a request would take a third of a small call's time.
            operation = operation_for(op, exact, correction)
        except Exception as error:
            shared(comm, error)
            raise
        try:
            return direct_call(
                operation, (a,), axis, keepdims, dtype, out, initial, where, stream, comm, order,
                weights, correction,
            )  # fmt: skip
        except NeedsAdapter as needed:
            if comm is not None:
                raise
            adapter = needed.adapter
    request = Request(
        "axes", op, (a,), axis, None, weights, where, dtype, out, initial, correction, exact,
        stream, keepdims, order,
    )  # fmt: skip
    return perform(request) if adapter is None else adapt(request, adapter)


@documented_with(
    comm=("mpi4py.MPI.Comm or torch.distributed.ProcessGroup", "The ranks."),
    returns=("Pending", "Its `get` gives what `reduce` would."),
)
def reduce_async(
    a: ArrayLike,
    op: Op,
    *,
    comm: Communicator,
    dtype: DType = None,
    initial: Initials = None,
    where: ArrayLike = True,
    ddof: float = 0,
    correction: float | None = None,
    exact: bool = False,
    weights: ArrayLike | None = None,
    stream: Stream = None,
) -> Pending:
    """Start a `reduce` of all the ranks' values, and return while their states travel.

    It waits until the ranks have compared their arguments, and until `a` has been read.

    Examples
    --------
    >>> def residual_while(work, mine, comm):
    ...     pending = lf.reduce_async(mine, "norm", comm=comm)
    ...     work()
    ...     return pending.get()
    """
    chosen = correction_of(ddof, correction, comm)

    def check() -> Call:
        operation = operation_for(op, exact, chosen)
        return Call(operation, (a,), dtype, None, initial, where, stream, chosen, weights)

    return start_over_ranks(comm, check)


@documented
def map_reduce(
    f: ScalarFunction,
    op: Op,
    x: ArrayLike,
    /,
    *others: ArrayLike,
    axis: Axis = None,
    dtype: DType = None,
    out: Outs = None,
    keepdims: bool = False,
    initial: Initials = None,
    where: ArrayLike = True,
    ddof: float = 0,
    correction: float | None = None,
    exact: bool = False,
    order: Order = "K",
    stream: Stream = None,
    comm: Communicator | None = None,
) -> Result:
    """`reduce` of what `f` makes of each place of some arrays, with no temporary array.

    The values have the type that Numba finds for the result of `f`. It sees a half type as float32,
    and never sees a value that is masked out.

    Examples
    --------
    >>> x, y = np.array([1.0, 2.0, 4.0]), np.array([1.0, 0.0, 1.0])
    >>> float(lf.map_reduce(lambda a, b: (a - b) * (a - b), "sum", x, y))
    13.0
    """
    correction = correction_of(ddof, correction, comm)
    with failing_together(comm):
        if not callable(f):
            raise TypeError(f"f must be a function, not {type(f).__name__}")
        if len(others) >= MAX_INPUTS:
            raise TypeError(f"map_reduce takes at most {MAX_INPUTS} arrays, not {1 + len(others)}")
    request = Request(
        "axes", op, (x, *others), axis, f, None, where, dtype, out, initial, correction, exact,
        stream, keepdims, order,
    )  # fmt: skip
    return perform(request) if comm is None else _over_axes(request, comm)


@documented_with(axis=("int", "The axis that the offsets cut."))
def reduce_segments(
    a: ArrayLike,
    offsets: ArrayLike,
    op: Op,
    *,
    axis: OneAxis = 0,
    dtype: DType = None,
    out: Outs = None,
    initial: Initials = None,
    where: ArrayLike = True,
    ddof: float = 0,
    correction: float | None = None,
    exact: bool = False,
    weights: ArrayLike | None = None,
    stream: Stream = None,
    min_count: SupportsIndex = 0,
    fill_value: Initials = None,
) -> Result:
    """Reduce each `a[offsets[k]:offsets[k + 1]]` along an axis. `op` is as in `reduce`.

    An empty segment gives the result of nothing, and an index counts from its segment's start.
    Offsets that fall or pass the end raise ValueError on the CPU, and are clamped on a GPU.

    Examples
    --------
    >>> lf.reduce_segments([3, 1, 4, 1, 5], [0, 2, 2, 5], "sum").tolist()
    [4, 0, 10]
    """
    return perform(
        Request(
            "segments",
            op,
            (a,),
            axis,
            weights=weights,
            where=where,
            dtype=dtype,
            out=out,
            initial=initial,
            correction=correction_of(ddof, correction),
            exact=exact,
            stream=stream,
            integers=offsets,
            min_count=min_count,
            fill_value=fill_value,
        )
    )

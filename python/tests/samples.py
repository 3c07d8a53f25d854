"""Seeded values, and the layouts that hold them."""

import numpy as np
from lanefold._operators import BUILTINS
from reference import BFLOAT16, is_inexact

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
NUMPY_TYPES = [*map(np.dtype, ("f4", "f8", "f2", "c8", "c16", "bool")), *INTEGERS]
TYPES = [*NUMPY_TYPES, BFLOAT16]
#: The operators that take one array of any real type.
NAMES = [name for name, op in BUILTINS.items() if not (op.two_arrays or op.integers_only)]


def values(shape, dtype="float32", seed=0, specials=False):
    """Values whose sums round, and whose products seldom overflow."""
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(random.random(shape) < 0.7)
    if not is_inexact(dtype):
        info = np.iinfo(dtype)
        return np.asarray(random.integers(info.min, info.max, shape, dtype, endpoint=True))

    def draw():
        real = random.choice([-1, 1], shape) * np.exp(random.normal(0, 0.3, shape))
        special = random.choice([np.nan, np.nan, np.inf, -np.inf, 0.0, -0.0], shape)
        return np.where(specials & (random.random(shape) < 0.1), special, real)

    result = np.array(draw()).astype(dtype)
    if dtype.kind == "c":
        result.imag = draw()
    return result


def cuts(size, parts, seed):
    """The bounds of `parts` slices of `size` values, some of them empty."""
    random = np.random.default_rng(seed)
    places = random.integers(size + 1, size=parts + 1)
    return [0, *sorted(random.choice(places, parts - 1).tolist()), size]


def _packed(x):
    record = np.zeros(x.shape, [("pad", "u1"), ("value", x.dtype)])
    record["value"] = x
    return record["value"]


def _read_only(x):
    x.flags.writeable = False
    return x


def _every_axis(x, index):
    return x[(index,) * x.ndim + (...,)]


def _sliced(x):
    spread = np.zeros([2 * extent + 1 for extent in x.shape], x.dtype)
    view = _every_axis(spread, slice(1, None, 2))
    view[...] = x
    return view


#: Each gives an array of the same values.
LAYOUTS = {
    "plain": lambda x: x,
    "column-major": lambda x: np.array(x, order="F"),
    "sliced": _sliced,
    "reversed": lambda x: _every_axis(_every_axis(x, np.s_[::-1]).copy(), np.s_[::-1]),
    "byte-swapped": lambda x: x if x.dtype == BFLOAT16 else x.astype(x.dtype.newbyteorder()),
    "unaligned": _packed,
    "read-only": _read_only,
}


def keywords_for(names, exact):
    """`ddof` and `exact`, as far as these operators take them."""
    spread = {"ddof": 1} if any(name.endswith(("var", "std")) for name in names) else {}
    return spread | ({"exact": exact} if any(name.endswith("sum") for name in names) else {})

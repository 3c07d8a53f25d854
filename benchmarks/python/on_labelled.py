"""xarray over Dask, beside xarray's own methods with flox and numbagg."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import lanefold as lf
import numpy as np
import xarray as xr
from timing import Bench, Call

#: Ten years of days on a grid of two degrees, with a chunk for each year.
SHAPE, DAYS_IN_A_CHUNK = (3650, 90, 180), 365
TARGET = 1.5

Statistic = Callable[[Any], Any]
#: Ours and xarray's. xarray's `mean` skips NaNs, so ours does too.
CASES: dict[str, tuple[Statistic, Statistic]] = {
    "mean over time": (lambda a: lf.nanmean(a, axis=0), lambda a: a.mean("time")),
    "monthly means": (
        lambda a: lf.reduce_by_key(a, "time.month", "nanmean"),
        lambda a: a.groupby("time.month").mean(),
    ),
}


def _field() -> Any:
    """Its chunks are in memory, so no call pays for making them."""
    days, rows, columns = SHAPE
    coords = {
        "time": xr.date_range("2001-01-01", periods=days),
        "lat": np.linspace(-89, 89, rows),
        "lon": np.linspace(0, 360, columns, endpoint=False),
    }
    values = np.random.default_rng(0).standard_normal(SHAPE, "float32")
    return xr.DataArray(values, coords).chunk(time=DAYS_IN_A_CHUNK).persist()


def _compare(bench: Bench, name: str, field: Any, ours: Statistic, theirs: Statistic) -> None:
    """Each call builds its graph and computes it, on Dask's threads."""
    calls: dict[str, Call] = {
        "lanefold": lambda: ours(field).compute(),
        "xarray": lambda: theirs(field).compute(),
    }
    expected = theirs(field.astype("float64")).compute()
    for call in calls.values():  # This also has numbagg compile before it is timed.
        xr.testing.assert_allclose(call(), expected, atol=1e-5)
    bench.compare("labelled", name, calls, field.nbytes, TARGET)


def run(bench: Bench) -> None:
    named = {f"{name} {SHAPE}": case for name, case in CASES.items()}
    wanted = {name: case for name, case in named.items() if bench.wants(f"labelled: {name}")}
    if not wanted:
        return
    field = _field()
    with xr.set_options(use_flox=True, use_numbagg=True):
        for name, case in wanted.items():
            _compare(bench, name, field, *case)

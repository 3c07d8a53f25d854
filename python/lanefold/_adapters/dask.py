"""Dask arrays. Every verb is lazy, and has the bits of the unchunked call in row-major order.

dask_checks.py      checks a request, and aligns its arrays' chunks
dask_blocks.py      the checked call, and the call that each task makes
dask_layers.py      builds layers of tasks
dask_states.py      reduces along axes: the states of blocks go through Dask's tree reduction
dask_scans.py       scans and windows
dask_groups.py      segments, and keys whose places are known
dask_keys.py        all keys
dask_min_count.py   counts the values beside states
"""

from __future__ import annotations

from typing import Any

import dask.array as da

from .._general import packed
from .._request import Request, adapt
from .dask_checks import chunked_call
from .dask_groups import over_segments
from .dask_keys import over_keys
from .dask_scans import over_prefixes, over_windows
from .dask_states import over_axes

_VERBS = {
    "axes": over_axes,
    "segments": over_segments,
    "keys": over_keys,
    "prefixes": over_prefixes,
    "windows": over_windows,
}


def perform(request: Request) -> Any:
    """A Dask array for each operator."""
    if isinstance(values := request.arrays[0], da.Array) and values.dtype.kind in "mM":
        return adapt(request, "times")
    return packed(request.op, _VERBS[request.verb](chunked_call(request), request.integers))

"""Dask arrays. Every verb is lazy, and has the bits of the unchunked call in row-major order.

dask_blocks.py   checks a request, aligns its arrays' chunks, and builds layers of tasks
dask_states.py   reduces along axes: the states of blocks go through Dask's tree reduction
dask_scans.py    scans and windows
dask_groups.py   keys and segments
"""

from __future__ import annotations

from typing import Any

from .._request import Request
from .dask_blocks import chunked_call
from .dask_groups import over_keys, over_segments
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
    call = chunked_call(request)
    results = _VERBS[request.verb](call, request.integers)
    return tuple(results) if isinstance(call.each.request.op, tuple) else results[0]

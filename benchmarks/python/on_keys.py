"""Float32 sums by key, on the CPU and a GPU, beside the peers that are installed and PyTorch."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

import lanefold as lf
import torch
from threadpoolctl import threadpool_limits
from timing import Bench, Call, median_seconds


def _power(n: int) -> str:
    return f"2^{n.bit_length() - 1}" if n >= 1 << 16 and n.bit_count() == 1 else f"{n:,}"


@dataclass(frozen=True)
class KeyCase:
    rows: int
    #: 1 is an array of one dimension.
    width: int
    count: int
    #: The least speed-up over the first peer; on a GPU, over the best atomics.
    target: float | None = None
    by_zipf: bool = False

    @property
    def name(self) -> str:
        what = "values" if self.width == 1 else f"rows of {self.width:,}"
        law = " by Zipf's law" if self.by_zipf else ""
        return f"{_power(self.rows)} {what}, {_power(self.count)} keys{law}"

    @property
    def bytes(self) -> int:
        return 4 * ((self.rows + self.count) * self.width + self.rows)

    def draw(self, pool: Any) -> tuple[Any, Any]:
        """Values, and int32 keys."""
        x = pool[: self.rows * self.width].view(self.rows, self.width).squeeze(1)
        there = {"device": pool.device}
        if not self.by_zipf:
            return x, torch.randint(self.count, (self.rows,), dtype=torch.int32, **there)
        ends = (1 / torch.arange(1, self.count + 1, dtype=torch.float64, **there)).cumsum(0)
        ranks = torch.searchsorted(
            ends, torch.rand(self.rows, dtype=ends.dtype, **there) * ends[-1]
        )
        return x, torch.randperm(self.count, **there)[ranks].int()


GPU_CASES = [
    KeyCase(1 << 26, 1, 16, 25),
    KeyCase(1 << 26, 1, 1024, 4),
    KeyCase(1 << 26, 1, 1 << 16, 0.75),
    KeyCase(1 << 26, 1, 1 << 22, 0.45),
    KeyCase(1 << 24, 16, 1 << 19, 1),
    KeyCase(1 << 22, 64, 1 << 17, 1.7),
    KeyCase(1 << 22, 64, 1 << 17, 3, by_zipf=True),
    KeyCase(1 << 16, 4096, 50_257, 1.7, by_zipf=True),
    KeyCase(4096, 65_536, 12, 2),
]
CPU_COUNTS = (16, 1024, 1 << 16, 1 << 20)
CPU_ROWS = [KeyCase(1 << 20, 64, 1 << 15, 1), KeyCase(1024, 65_536, 12, 1)]
SWEEP_WIDTHS = (1, 2, 5, 16, 48, 200, 4096)
SWEEP_COUNTS = (3, 200, 300, 60_000, 70_000, 1 << 22)


def _index_add(x: Any, keys: Any, count: int) -> Any:
    return x.new_zeros((count, *x.shape[1:])).index_add_(0, keys, x)


def _deterministic(x: Any, keys: Any, count: int) -> Any:
    torch.use_deterministic_algorithms(True)
    try:
        return _index_add(x, keys, count)
    finally:
        torch.use_deterministic_algorithms(False)


def _ours(case: KeyCase, x: Any, keys: Any) -> dict[str, Call]:
    """The two calls, once their results have been checked."""
    sorting = partial(lf.reduce_by_key, x, keys, "sum", size=case.count)
    indexed = partial(lf.reduce_by_key, x, lf.KeyIndex(keys, case.count), "sum")
    found, column = sorting(), x.reshape(case.rows, -1)[:, -1]
    expected = _index_add(column.double(), keys, case.count)
    torch.testing.assert_close(
        found.reshape(case.count, -1)[:, -1].double(),
        expected,
        rtol=0,
        atol=1e-5 * math.sqrt(case.rows),
    )
    assert torch.equal(found, indexed())
    return {"lanefold": sorting, "with an index": indexed}


def _gpu_peers(x: Any, keys: Any, count: int) -> dict[str, Call]:
    import jax

    segment_sum = jax.jit(partial(jax.ops.segment_sum, num_segments=count))
    return {
        "PyTorch": partial(_index_add, x, keys, count),
        "JAX": partial(segment_sum, jax.dlpack.from_dlpack(x), jax.dlpack.from_dlpack(keys)),
        "deterministic PyTorch": partial(_deterministic, x, keys, count),
    }


def _cpu_peers(x: Any, keys: Any, count: int) -> dict[str, Call]:
    peers: dict[str, Call] = {}
    if x.ndim == 1 and find_spec("numbagg"):
        import numbagg

        peers["numbagg"] = partial(numbagg.group_nansum, x.numpy(), keys.numpy(), num_labels=count)
    peers["PyTorch"] = partial(_index_add, x, keys.long(), count)
    if x.ndim == 1 and find_spec("pandas") and lf.get_num_threads() == 1:
        import pandas as pd

        peers["pandas"] = lambda: pd.Series(x.numpy()).groupby(keys.numpy()).sum()
    return peers


def _wait(result: Any) -> None:
    getattr(result, "block_until_ready", torch.cuda.synchronize)()


def _compare(
    bench: Bench, group: str, case: KeyCase, pool: Any, peers: Callable[..., dict[str, Call]] | None
) -> None:
    """Beside the peers, it records the time of a loop that only reads the case's bytes."""
    if not bench.wants(f"{group}: {case.name}"):
        return
    x, keys = case.draw(pool)
    calls = _ours(case, x, keys) | (peers(x, keys, case.count) if peers else {})
    calls["ceiling"] = partial(lf.bit_or, pool.view(torch.int64))
    wait = _wait if pool.is_cuda else lambda _: None
    seconds = median_seconds(calls, wait, 0.004)
    seconds["ceiling"] *= case.bytes / pool.nbytes
    bench.report(group, case.name, seconds, 0, case.target)


def _compare_training(bench: Bench, pool: Any) -> None:
    """The forward and the backward pass of a sum of rows of 64."""
    case = KeyCase(len(pool) // 64, 64, len(pool) >> 11)
    name = f"forward and backward on the {'GPU' if pool.is_cuda else 'CPU'}, {case.name}"
    if not bench.wants(f"training: {name}"):
        return
    x, keys = case.draw(pool)
    x, index = x.detach().requires_grad_(), lf.KeyIndex(keys, case.count)
    given, long_keys = torch.randn(case.count, case.width, device=pool.device), keys.long()
    calls: dict[str, Call] = {
        "lanefold": lambda: torch.autograd.grad(lf.reduce_by_key(x, index, "sum"), x, given)[0],
        "PyTorch": lambda: torch.autograd.grad(_index_add(x, long_keys, case.count), x, given)[0],
    }
    assert torch.equal(calls["lanefold"](), calls["PyTorch"]())
    bench.compare("training", name, calls, 0, 1.5, _wait if pool.is_cuda else lambda _: None)


def _sweep(values: int) -> Iterator[KeyCase]:
    for width, count in itertools.product(SWEEP_WIDTHS, SWEEP_COUNTS):
        if count <= values // width:
            yield KeyCase(values // width, width, count)


def run(bench: Bench) -> None:
    torch.manual_seed(0)
    pool = torch.randn(1 << 26)
    for group, target in (("keys", 3), ("keys on one thread", 0.5)):
        with threadpool_limits(1) if group != "keys" else nullcontext():
            for count in CPU_COUNTS:
                _compare(bench, group, KeyCase(1 << 24, 1, count, target), pool, _cpu_peers)
    for case in CPU_ROWS:
        _compare(bench, "keys", case, pool, _cpu_peers)
    _compare_training(bench, pool)
    if torch.cuda.is_available() and find_spec("jax"):
        pool = torch.randn(1 << 28, device="cuda")
        for case in GPU_CASES:
            _compare(bench, "keys on a GPU", case, pool, _gpu_peers)
        _compare_training(bench, pool)
        for case in _sweep(1 << 26):
            _compare(bench, "sweep of keys on a GPU", case, pool, None)

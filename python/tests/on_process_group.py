"""What each process runs for test_ranks.py. It takes a backend, a file, a rank and a size."""

import sys

import lanefold as lf
import libraries
import rank_cases
import torch
import torch.distributed as dist
from reference import assert_same_bits
from samples import values

backend, path, rank, size = *sys.argv[1:3], *map(int, sys.argv[3:])
dist.init_process_group(backend, init_method=f"file://{path}", rank=rank, world_size=size)
ranks = rank_cases.Ranks(dist.group.WORLD, rank, size)
rank_cases.check_all(ranks)
x = values((101, 5))
for axis in (None, 0):
    found = lf.var(torch.from_numpy(ranks.share(x, 1)), axis, comm=ranks.comm)
    assert_same_bits(found.numpy()[()], lf.var(x, axis))
if torch.cuda.is_available():
    rank_cases.on_mixed_devices(ranks, libraries.load("torch") if rank != 1 else None)
pair = dist.new_group([0, size - 1]) if size > 2 else None
if pair is not None and rank != 1:
    assert lf.sum([[rank, 1]], 0, comm=pair).tolist() == [size - 1, 2]
dist.barrier()
dist.destroy_process_group()

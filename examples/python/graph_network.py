"""Trains a small graph network twice, and compares the bits of the two sets of weights.

`index_add` adds with atomics on a GPU, so there its two runs usually differ. Those of lanefold do
not. On a CPU both repeat.
"""

import os
from collections.abc import Callable

import lanefold as lf
import torch

NODES, EDGES, FEATURES, STEPS = 200, 8000, 16, 10
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # So that cuBLAS repeats its bits.

Aggregate = Callable[[torch.Tensor], torch.Tensor]


def train(aggregate: Aggregate) -> tuple[torch.Tensor, list[float]]:
    """Learn a number for each node from its incoming edges. Gives the weights and the losses."""
    torch.manual_seed(1)
    edges = torch.randn(EDGES, FEATURES, device=DEVICE)
    wanted = aggregate(edges[:, :1].abs()) * NODES / EDGES
    message = torch.nn.Sequential(torch.nn.Linear(FEATURES, FEATURES), torch.nn.Tanh())
    readout = torch.nn.Linear(FEATURES, 1)
    model = torch.nn.ModuleList([message, readout]).to(DEVICE)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.02)
    losses = []
    for _ in range(STEPS):
        optimizer.zero_grad()
        nodes = aggregate(message(edges)) * NODES / EDGES
        loss = lf.mean((readout(nodes) - wanted) ** 2)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return torch.nn.utils.parameters_to_vector(model.parameters()).detach(), losses


def main() -> None:
    torch.manual_seed(0)
    targets = torch.randint(NODES, (EDGES,), device=DEVICE)
    index = lf.KeyIndex(targets, NODES)  # The graph is sorted once.
    ways: dict[str, Aggregate] = {
        "lanefold": lambda m: lf.reduce_by_key(m, index, "sum"),
        "index_add": lambda m: m.new_zeros(NODES, m.shape[1]).index_add(0, targets, m),
    }
    for name, aggregate in ways.items():
        (first, losses), (second, _) = train(aggregate), train(aggregate)
        verdict = "the same bits" if torch.equal(first, second) else "other bits"
        print(f"{name} on {DEVICE}: loss {losses[0]:.3f} to {losses[-1]:.3f}, then {verdict}")


if __name__ == "__main__":
    main()

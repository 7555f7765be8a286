"""Exact three-level labelling of a grid with squared differences between neighbours, by min-cut."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

# SciPy's capacities are 32-bit integers. The greatest becomes this, which leaves room for sums.
RESOLUTION = 2**26


def cheapest_levels(costs: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """For each grid, the (G, G) levels k in {0, 1, 2} that minimise costs[k] + w (k - k')^2 in sum.

    `costs` is (N, 3, G, G). `down`, (N, G - 1, G), and `across`, (N, G, G - 1), are the weights
    w >= 0. The grids share only a source and a sink, so one cut solves them all.

    A cell has two nodes, a = [k >= 1] and b = [k = 2], which are 1 on the source's side. Then
    (k - k')^2 = |a - a'| + |b - b'| + 2 b (1 - a') + 2 b' (1 - a), and each term is an edge.
    """
    count, _, *grid = costs.shape
    a = np.arange(costs[:, 0].size, dtype=np.int32).reshape(count, *grid)
    cells, source, sink = a.size, 2 * a.size, 2 * a.size + 1
    rises = np.diff(costs, axis=1)
    # b without a is no level; the edge that forbids it costs more than that could ever save.
    heaviest = np.maximum(down.max((1, 2), initial=0), across.max((1, 2), initial=0))
    never = (np.abs(rises).max((1, 2, 3)) + 16 * heaviest + 1e-9)[:, None, None]
    edges: list[tuple[Any, Any, np.ndarray]] = [(a + cells, a, never)]
    for nodes, rise in ((a, rises[:, 0]), (a + cells, rises[:, 1])):
        edges += [(nodes, sink, rise.clip(0)), (source, nodes, (-rise).clip(0))]
    for one, other, weights in ((a[:, :-1], a[:, 1:], down), (a[..., :-1], a[..., 1:], across)):
        for u, v in ((one, other), (other, one)):
            edges += [(u, v, weights), (u + cells, v + cells, weights), (u + cells, v, 2 * weights)]
    whole = (
        np.broadcast_arrays(tail, head, np.rint(capacity * (RESOLUTION / never)))
        for tail, head, capacity in edges
    )
    tails, heads, capacities = (
        np.concatenate(arrays, axis=None, dtype=np.int32, casting="unsafe")
        for arrays in zip(*whole, strict=True)
    )
    graph = csr_array((capacities, (tails, heads)), shape=(sink + 1, sink + 1))
    graph.eliminate_zeros()
    unsaturated = (graph - maximum_flow(graph, source, sink).flow) > 0
    reached = np.zeros(sink + 1, int)
    reached[breadth_first_order(unsaturated, source, return_predecessors=False)] = 1
    levels: np.ndarray = reached[:source].reshape(2, *a.shape).sum(0)
    return levels

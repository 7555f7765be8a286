"""Exact three-level labelling of a grid with squared differences between neighbours, by min-cut."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

# SciPy's capacities are 32-bit integers. The greatest becomes this, which leaves room for sums.
RESOLUTION = 2**26


def cheapest_levels(costs: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """The (G, G) levels k in {0, 1, 2} that minimise sum costs[k] + sum w (k - k')^2.

    `costs` is (3, G, G). `down`, (G - 1, G), and `across`, (G, G - 1), are the weights w >= 0.

    A cell has two nodes, a = [k >= 1] and b = [k = 2], which are 1 on the source's side. Then
    (k - k')^2 = |a - a'| + |b - b'| + 2 b (1 - a') + 2 b' (1 - a), and each term is an edge.
    """
    cells = costs[0].size
    a = np.arange(cells).reshape(costs[0].shape)
    source, sink = 2 * cells, 2 * cells + 1
    one = np.concatenate([a[:-1].ravel(), a[:, :-1].ravel()])
    other = np.concatenate([a[1:].ravel(), a[:, 1:].ravel()])
    weights = np.concatenate([down.ravel(), across.ravel()])
    nodes, rises = np.arange(2 * cells), np.diff(costs, axis=0).ravel()
    edges = [(nodes, sink, rises.clip(0)), (source, nodes, (-rises).clip(0))]
    for u, v in ((one, other), (other, one)):
        edges += [(u, v, weights), (u + cells, v + cells, weights), (u + cells, v, 2 * weights)]
    # b without a is no level; this edge costs more than that could ever save.
    never = np.abs(rises).max() + 16 * weights.max(initial=0) + 1e-9
    edges.append((a.ravel() + cells, a.ravel(), never))
    tails, heads, capacities = map(
        np.concatenate, zip(*(np.broadcast_arrays(*edge) for edge in edges), strict=True)
    )
    whole = np.rint(capacities * (RESOLUTION / never)).astype(np.int32)
    graph = csr_array((whole, (tails, heads)), shape=(sink + 1, sink + 1))
    unsaturated = (graph - maximum_flow(graph, source, sink).flow) > 0
    reached = np.zeros(sink + 1, int)
    reached[breadth_first_order(unsaturated, source, return_predecessors=False)] = 1
    levels: np.ndarray = reached[:source].reshape(2, *a.shape).sum(0)
    return levels

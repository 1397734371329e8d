"""A hierarchy unrolled into the tree of its paths."""

from collections.abc import Collection
from functools import cached_property

from pgm_classifiers.limits import HIERARCHY_PATHS, LimitError
from pgm_classifiers.variables.hierarchy import Hierarchy
from pgm_classifiers.variables.variable import Name

STOP = "(stop here)"


class PathTree:
    """A *position* for each path from the root, in depth-first order: a node of a DAG has several.

    Each of the inner nodes in `stops` has a further child, for the paths that stop there.
    """

    def __init__(self, hierarchy: Hierarchy, stops: Collection[int]) -> None:
        _check_size(hierarchy)
        self.hierarchy, self.stops = hierarchy, sorted(stops)
        self.nodes: list[int] = []
        self.parents: list[int] = []
        self.children: list[list[int]] = []
        self.depths: list[int] = []
        waiting = [(0, -1)]
        while waiting:
            node, parent = waiting.pop()
            position = len(self.nodes)
            self.nodes.append(node)
            self.parents.append(parent)
            self.children.append([])
            self.depths.append(self.depths[parent] + 1 if position else 0)
            if position:
                self.children[parent].append(position)
            if not self.is_stop(position):
                below = [node] * (node in stops) + hierarchy.children[node]
                waiting += [(child, position) for child in reversed(below)]

    def __len__(self) -> int:
        return len(self.nodes)

    def is_stop(self, position: int) -> bool:
        return position > 0 and self.nodes[position] == self.nodes[self.parents[position]]

    def id(self, position: int) -> Name:
        """The id of a position's node, or one for stopping there."""
        node = self.hierarchy.ids[self.nodes[position]]
        return f"{node}{self.hierarchy.separator}{STOP}" if self.is_stop(position) else node

    def name(self, position: int) -> str:
        return STOP if self.is_stop(position) else str(self.hierarchy.names[self.nodes[position]])

    def trail(self, position: int) -> list[int]:
        """The positions from below the root down to this one."""
        trail = []
        while position:
            trail.append(position)
            position = self.parents[position]
        return trail[::-1]

    def path(self, position: int) -> tuple[int, ...]:
        """The nodes from below the root down to this position's."""
        return tuple(self.nodes[step] for step in self.trail(position) if not self.is_stop(step))

    @cached_property
    def ends(self) -> list[int]:
        """The positions at which a path ends."""
        return [position for position, children in enumerate(self.children) if not children]

    @cached_property
    def limits(self) -> list[int]:
        """The positions from ``p`` up to ``limits[p]`` are ``p`` and all below it."""
        limits = list(range(1, len(self) + 1))
        for position in reversed(range(len(self))):
            if self.children[position]:
                limits[position] = limits[self.children[position][-1]]
        return limits


def _check_size(hierarchy: Hierarchy) -> None:
    paths: list[int] = []
    for parents in hierarchy.parents:
        paths.append(sum(paths[parent] for parent in parents) or 1)
    if sum(paths) > HIERARCHY_PATHS:
        raise LimitError(
            f"The hierarchy has {sum(paths):,} paths from its root; the limit is {HIERARCHY_PATHS:,}. "
            "HierarchicalMultiLabel has no such limit."
        )

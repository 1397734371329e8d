"""Eliminate a node or join two, and score what that does. The search and the classroom share this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pgm_classifiers.arrays import ints
from pgm_classifiers.learning.counts import count
from pgm_classifiers.learning.information import Dependence, dependence_given_last, measure
from pgm_classifiers.learning.node_scores import Factor, Score, Scorer
from pgm_classifiers.learning.tables import ELIMINATED, fit_tables
from pgm_classifiers.limits import TABLE_CELLS, check_table
from pgm_classifiers.variables.model import Family, Group, Model
from pgm_classifiers.variables.variable import Name

KEEP, ELIMINATE_FIRST, ELIMINATE_SECOND, JOIN = "keep", "eliminate first", "eliminate second", "join"
ALTERNATIVES = (KEEP, ELIMINATE_FIRST, ELIMINATE_SECOND, JOIN)


@dataclass(frozen=True)
class Step:
    """One decision about a node or a pair. A history starts with a step that keeps all the nodes there were.

    `information` is a node's with the class, or a pair's given the class. `scores` has each alternative tried.
    """

    nodes: tuple[Group, ...]
    choice: str
    information: float
    scores: dict[str, Score]
    by_hand: bool = False

    @property
    def eliminated(self) -> Group:
        return () if self.choice in (KEEP, JOIN) else self.nodes[self.choice == ELIMINATE_SECOND]

    def applied_to(self, groups: Sequence[Group]) -> list[Group]:
        """The nodes after this step. A joined node takes the place of its first part."""
        if self.choice == JOIN:
            first, second = self.nodes
            return [first + second if group == first else group for group in groups if group != second]
        gone = self.eliminated
        return [group for group in groups if group != gone]


def group_name(group: Group) -> Name:
    return group[0] if len(group) == 1 else "+".join(map(str, group))


class Network:
    """The nodes under the class as they stand, and what a change to them would score."""

    def __init__(self, scorer: Scorer, groups: list[Group]) -> None:
        self.scorer, self.groups, self.data = scorer, groups, scorer.learning
        self._settled = {node.family.members: node.family for node in scorer.by_expert.values()}
        self._inverses: dict[Group, Factor] = {}
        self._joined: Factor | None = None
        scorer.include(scorer.factor(Family.of(self.data.target)))
        for group in groups:
            scorer.include(self._inverse(group).inverse())
        self._score = scorer.score()
        self.history = [Step(tuple(groups), KEEP, np.nan, {KEEP: self._score})]

    @property
    def fixed(self) -> set[Group]:
        """The nodes that an expert's table is of, or has as a parent."""
        return {*self._settled, *((parent,) for family in self._settled.values() for parent in family.parents)}

    def families(self) -> list[Family]:
        """The network's structure. A joined node's name differs from every column's."""
        families, taken = [Family.of(self.data.target)], {self.data.target, *self.data.columns}
        for family in map(self._family, self.groups):
            while family.joined and family.name in taken:
                family = family._replace(name=f"({family.name})")
            taken.add(family.name)
            families.append(family)
        return families

    def relevance(self, groups: Sequence[Group]) -> Dependence:
        """I(node; class) for each of `groups`."""
        return measure(count(self.data, [(self.data.target, *group) for group in groups]))

    def dependence(self, group: Group, others: Sequence[Group]) -> Dependence:
        """I(node; other | class) for each of `others`."""
        lines = [group, *others, (self.data.target,)]
        codes, sizes = np.array([self.data.joint(line) for line in lines]), ints(map(self.data.states, lines))
        partners = 1 + np.arange(len(others))
        return dependence_given_last(codes, self.data.weights, sizes, np.zeros_like(partners), partners)

    def alternatives(self, nodes: tuple[Group, ...], may_join: bool) -> dict[str, Score]:
        """The score of leaving one or two nodes alone, of eliminating each, and of joining them."""
        inverses = [self._inverse(node) for node in nodes]
        scores = {KEEP: self._score} | dict(zip(ALTERNATIVES[1:], map(self.scorer.score, inverses), strict=False))
        if may_join:
            members = nodes[0] + nodes[1]
            check_table(group_name(members), (self.data.sizes[-1], *map(self.data.states, nodes)))
            self._joined = self.scorer.factor(self._family(members))
            scores[JOIN] = self.scorer.score(*inverses, self._joined)
        return scores

    def take(self, step: Step) -> None:
        """Carry out a step whose alternatives were the last to be scored."""
        self.history.append(step)
        self.groups, self._score = step.applied_to(self.groups), step.scores[step.choice]
        for node in step.nodes:
            if node not in self.groups:
                self.scorer.include(self._inverse(node))
                del self._inverses[node]
        if step.choice == JOIN and self._joined is not None:
            self.scorer.include(self._joined)
            self._inverses[step.nodes[0] + step.nodes[1]] = self._joined.inverse()

    def _family(self, group: Group) -> Family:
        return self._settled.get(group) or Family(group_name(group), (self.data.target,), group)

    def _inverse(self, group: Group) -> Factor:
        if group not in self._inverses:
            if len(self._inverses) * len(self.scorer.judging.weights) > TABLE_CELLS:
                del self._inverses[next(iter(self._inverses))]
            self._inverses[group] = self.scorer.factor(self._family(group)).inverse()
        return self._inverses[group]


def operated_on(model: Model, scorer: Scorer, names: tuple[Name, ...], choice: str) -> tuple[Model, Step]:
    """The model after one operation by hand. The other nodes stay as they are."""
    nodes = tuple(model.node(name).family.members for name in names)
    if model.target in names or len(set(nodes)) < len(nodes):
        raise ValueError(f"Name {'two different nodes' if choice == JOIN else 'a node'} other than the class.")
    kept = {node.family.members: node for node in model.nodes.values()}
    network = Network(scorer, [group for group in kept if group != (model.target,)])
    for name, node in zip(names, nodes, strict=True):
        if node in network.fixed:
            raise ValueError(f"{name!r} is in an expert's table, so it cannot be joined or eliminated.")
    scores = network.alternatives(nodes, may_join=choice == JOIN)
    measured = network.dependence(nodes[0], nodes[1:]) if choice == JOIN else network.relevance(nodes)
    step = Step(nodes, choice, float(measured.information[0]), scores, by_hand=True)
    network.take(step)
    families = network.families()
    new = fit_tables(scorer.rows, [family for family in families if family.members not in kept], scorer.smoothing)
    after = [kept.get(family.members) or new.nodes[family.name] for family in families]
    variables = {name: variable for name, variable in model.variables.items() if name not in step.eliminated}
    left_out = model.left_out | dict.fromkeys(step.eliminated, ELIMINATED)
    return replace(
        model, nodes={node.family.name: node for node in after}, variables=variables, left_out=left_out
    ), step

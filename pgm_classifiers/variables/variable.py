"""A discrete variable, and how a cell's value finds its state."""

import datetime
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Container, Hashable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pgm_classifiers.messages import listing

Name: TypeAlias = Hashable
State: TypeAlias = str | int | float | bool

GAP = -1
"""The code of an empty cell. Every negative code is summed out."""

UNKNOWN = -2
"""The code of a value that is none of the variable's states."""

GAP_STATE = "(missing)"
DATE_TYPES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


@dataclass(frozen=True)
class Variable:
    """A name and its states. A last state called ``GAP_STATE`` takes the empty cells.

    With `cuts`, state ``i`` holds the numbers ``cuts[i - 1] <= x < cuts[i]``. In an `ordered` variable neighbouring
    states are alike. A `declared` variable got its states from an expert's table, and data cannot add to them.
    """

    name: Name
    states: tuple[State, ...]
    cuts: tuple[float, ...] | None = None
    ordered: bool = False
    declared: bool = False

    @property
    def gap_code(self) -> int:
        return len(self.states) - 1 if self.states[-1] == GAP_STATE else GAP

    @property
    def values(self) -> tuple[State, ...]:
        """The states that stand for something observed."""
        return self.states if self.gap_code == GAP else self.states[:-1]

    def code(self, value: Any, *, any_case: bool = True) -> int:
        """The code of a value that is not a gap.

        A value of another type matches the one state that is spelt like it, so ``"TRUE"`` is ``True`` and ``1.0`` is
        ``"1"``. With `any_case`, so does text that differs in letter case or surrounding spaces.
        """
        if self.cuts is not None and (number := as_number(value)) is not None:
            return bisect_right(self.cuts, number)
        return self.position(value, any_case=any_case)

    def required_code(self, value: Any) -> int:
        """The `code` of a value that must have a state."""
        if (code := self.code(value)) < 0:
            raise ValueError(f"{self.name!r} has no state {value!r}. Its states are {listing(self.states)}.")
        return code

    def codes(self, values: Sequence[Any], *, any_case: bool = True) -> ArrayLike:
        """The `code` of each value. A categorical's are usually the states themselves."""
        if self.cuts is None and tuple(values) == self.states[: len(values)]:
            return np.arange(len(values))
        return [self.code(value, any_case=any_case) for value in values]

    def position(self, state: Any, *, any_case: bool = False) -> int:
        """The code of a state given by name, or ``UNKNOWN``."""
        code = self._positions.get(state)
        if code is not None:
            return code
        state = as_state(state)
        code = self._positions.get(state, self._spellings.get(_spelling(state), UNKNOWN))
        if code >= 0 and not any_case and isinstance(state, str) and isinstance(self.states[code], str):
            return self._positions.get(state, UNKNOWN)
        return code

    def numbers(self) -> dict[float, int]:
        """The numbers that are states or spell one, with their codes."""
        spelt = self._spellings if any(isinstance(state, str) for state in self.states) else {}
        return {key: code for key, code in (spelt | self._positions).items() if not isinstance(key, str)}

    @cached_property
    def _positions(self) -> dict[State, int]:
        return {state: code for code, state in enumerate(self.states)}

    @cached_property
    def _spellings(self) -> dict[State, int]:
        spellings = [_spelling(state) for state in self.states]
        uses = Counter(spellings)
        return {spelling: code for code, spelling in enumerate(spellings) if uses[spelling] == 1}


def as_state(value: Any) -> State:
    """The plain Python value that names a state.

    >>> as_state(np.float32(1.0)), as_state(np.True_), as_state(0.5)
    (1, True, 0.5)
    """
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool | int) or type(value) is str:
        return value
    if isinstance(value, Real | Decimal):
        return int(float(value)) if float(value).is_integer() else float(value)
    return str(value)


def as_states(values: list[Any]) -> list[State]:
    return values if set(map(type, values)) <= {str, int, bool} else [as_state(value) for value in values]


def as_number(value: Any) -> float | None:
    """The number that a value is or spells."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return None if number != number or (isinstance(value, str) and "_" in value) else number


def in_order(states: Iterable[State]) -> tuple[State, ...]:
    """Distinct states, sorted: numbers, then text, then the state for gaps."""
    return tuple(sorted(set(states), key=lambda state: (state == GAP_STATE, isinstance(state, str), state)))


def respelt(names: Collection[Name], known: Collection[Name]) -> dict[Name, Name]:
    """For each of `names` that is one absent `known` name but for letter case or outer spaces, that name.

    >>> respelt(["WIND ", "aa", "id"], ["wind", "AA", "Aa"])
    {'WIND ': 'wind'}
    """
    present, wanted = set(names), set(known)
    if wanted <= present:
        return {}
    strays, owners = case_groups(name for name in names if name not in wanted), case_groups(known)
    pairs = ((own, owners.get(key, [])) for key, own in strays.items())
    return {own[0]: match[0] for own, match in pairs if len(own) == len(match) == 1 and match[0] not in present}


def case_groups(values: Iterable[Any]) -> dict[str, list[str]]:
    """The texts among `values`, grouped by what they spell without letter case and outer spaces."""
    groups: dict[str, list[str]] = {}
    for value in values:
        if isinstance(value, str):
            groups.setdefault(value.strip().casefold(), []).append(value)
    return groups


def unused(name: Name, taken: Container[Name]) -> Name:
    """`name`, with as many underscores after it as it takes to be new."""
    while name in taken:
        name = f"{name}_"
    return name


def _spelling(state: State) -> State:
    if not isinstance(state, str):
        return state
    text = state.strip().casefold()
    if text in ("true", "false"):
        return text == "true"
    if text.isdecimal() and len(text) < 40:
        return int(text)
    number = as_number(text)
    return text if number is None else number

"""Checks the answers to the course's exercises. Numbers must be right to about three decimals."""

from math import isclose
from numbers import Real

_ANSWERS = {
    "1.1": 3 / 7,
    "1.2": (9 / 14 * 3 / 9 * 4 / 9 * 3 / 9 * 6 / 9) / (9 / 14 * 3 / 9 * 4 / 9 * 3 / 9 * 6 / 9 + 5 / 14 * 0.4**3 * 0.8),
    "1.3": "outlook",
    "2.1": 2 / 11,
    "2.2": 3.9 / 18,
    "2.3": 0.0576 / (0.0576 + 2 / 243),
    "3.1": 0.2,
    "3.2": 0.198 / 0.918,
    "3.3": {"watering", "problem"},
    "4.1": 3.2 / 4.2,
    "4.2": 6,
    "4.3": 0.5,
    "5.1": 25,
    "5.2": True,
    "5.3": 192,
    "6.1": 0,
    "6.2": (9 / 11 * 0.9) ** 0.5,
    "6.3": 0.2,
    "7.1": [[0, 0], [1, 0], [1, 1]],
    "7.2": 25 / 65,
    "8.1": ["a", "b/d"],
    "8.2": 2 / 3,
}


def check(exercise: str, answer: object) -> None:
    """Say so if the answer is right, and raise an error if it is wrong."""
    if answer is ...:
        print(f"{exercise} has no answer yet.")
        return
    expected = _ANSWERS[exercise]
    numbers = isinstance(expected, Real) and isinstance(answer, Real)
    if not (isclose(answer, expected, abs_tol=0.002) if numbers else answer == expected):
        raise AssertionError(f"{answer!r} is not the answer to {exercise}.")
    print(f"{exercise} is right.")

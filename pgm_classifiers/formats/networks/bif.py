"""The Bayesian Interchange Format, read through pgmpy."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import product

import numpy as np

from pgm_classifiers.formats.networks.dialect import NOTE, Dialect, FileNode, one_each, written
from pgm_classifiers.formats.networks.names import identifier
from pgm_classifiers.formats.plain_files import decoded
from pgm_classifiers.limits import check_model, check_table

_KEYWORDS = ("network", "variable", "probability", "property", "type", "discrete", "table", "default")
_COMMENT = re.compile(r'("[^"]*")|/\*.*?\*/|//[^\n]*', re.DOTALL)
_PROPERTY = re.compile(r'(?<=[{;])\s*property\s(?:"[^"]*"|[^";])*;')
_VARIABLE = re.compile(r"\bvariable\s+([^{}]+?)\s*\{\s*type[^{}]*\{([^{}]*)\}\s*;\s*\}")
_TABLE = re.compile(r"\bprobability\s*\(([^(){}]*)\)\s*\{([^{}]*)\}")
_NOTE = re.compile(rf'\bvariable\s+(\w+)\s*\{{[^{{}}]*\{{[^{{}}]*\}}[^{{}}]*?\b{NOTE}\s*=\s*"([^"]*)"')


def _read(content: bytes) -> list[FileNode]:
    """pgmpy needs each block on lines of its own, and allocates a table before it has seen its rows."""
    from pgmpy.readwrite import BIFReader

    text = _COMMENT.sub(lambda found: found[1] or "", decoded(content))
    notes, text = dict(_NOTE.findall(text)), _PROPERTY.sub("", text).replace('"', " ")
    variables, tables = list(_VARIABLE.finditer(text)), list(_TABLE.finditer(text))
    _check(variables, tables)
    blocks = [re.sub(r"\s+", " ", found[0]).replace("{", "{\n", 1) + "\n" for found in (*variables, *tables)]
    if not blocks:
        return []
    try:
        file = BIFReader(string="".join(blocks))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"a table does not match its variables' states ({error}).") from None
    numbers, parents = file.variable_cpds, file.variable_parents
    return [
        FileNode(n, file.variable_states[n], parents.get(n, []), np.ravel(numbers.get(n, []), "F"), notes.get(n, ""))
        for n in file.variable_names
    ]


def _check(variables: list[re.Match[str]], tables: list[re.Match[str]]) -> None:
    states, cells = {found[1].casefold(): _words(found[2]) for found in variables}, 0
    if len(states) < len(variables):
        raise ValueError("two variables have the same name, or names that differ only in letter case.")
    families = [_words(table[1].replace("|", ",")) or [""] for table in tables]
    one_each((names[0].casefold(), names) for names in families)
    for names, table in zip(families, tables, strict=True):
        if unknown := [name for name in names if name.casefold() not in states]:
            raise ValueError(f"the table of {names[0]!r} names {unknown[0]!r}, which is not declared.")
        cells += check_table(names[0], (len(states[name.casefold()]) for name in names))
        _check_rows(names[0], [states[name.casefold()] for name in names[1:]], table[2])
    check_model(cells)


def _check_rows(name: str, parents: list[list[str]], body: str) -> None:
    if re.search(r"(?:^|;)\s*default\s", body):
        raise ValueError(f"the table of {name!r} has a default row, which pgmpy misreads. List every row.")
    rows = Counter(tuple(map(str.strip, row.split(","))) for row in re.findall(r"\(([^()]*)\)", body))
    for row, uses in rows.items():
        if (
            uses > 1
            or len(row) != len(parents)
            or any(state not in own for state, own in zip(row, parents, strict=True))
        ):
            problem = "twice" if uses > 1 else "that its parents lack"
            raise ValueError(f"the table of {name!r} has a row ({', '.join(row)}) {problem}.")


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split("," if "," in text else None) if word.strip()]


def _write(nodes: Sequence[FileNode]) -> bytes:
    lines, states = ["network classifier {", "}"], {node.name: node.states for node in nodes}
    for node in nodes:
        lines += [f"variable {node.name} {{", f"  type discrete [ {len(node.states)} ] {{ {', '.join(node.states)} }};"]
        lines += [f'  property {NOTE} = "{node.note}";'] * bool(node.note) + ["}"]
    for node in nodes:
        lines.append(f"probability ( {node.name}{' | ' * bool(node.parents)}{', '.join(node.parents)} ) {{")
        rows = zip(
            product(*map(states.__getitem__, node.parents)), node.numbers.reshape(-1, len(node.states)), strict=True
        )
        lines += [
            f"  {'(' + ', '.join(given) + ')' if given else 'table'} {written(row, ', ')};" for given, row in rows
        ]
        lines.append("}")
    return "\n".join([*lines, ""]).encode()


def _node_name(text: str) -> str:
    """pgmpy would take the end of "vegetable2" for the start of a table."""
    name = re.sub(r"(table|default)(?=[\deE])", r"\1_", identifier(text))
    return name + "_" * (name in _KEYWORDS)


def _state_name(text: str) -> str:
    name = text if re.fullmatch(r"0|[1-9][0-9]{0,8}", text) else identifier(text)
    return name + "_" * (name in _KEYWORDS)


BIF = Dialect("BIF", _read, _write, _node_name, _state_name)

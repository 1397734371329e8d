"""The Bayesian Interchange Format, read through pgmpy."""

import re
from collections.abc import Sequence
from itertools import product

import numpy as np

from pgm_classifiers.formats.networks.dialect import NOTE, Dialect, FileNode, written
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
    _check({found[1].casefold(): _words(found[2]) for found in variables}, tables)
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


def _check(states: dict[str, list[str]], tables: list[re.Match[str]]) -> None:
    cells = 0
    for table in tables:
        names = _words(table[1].replace("|", ",")) or [""]
        if unknown := [name for name in names if name.casefold() not in states]:
            raise ValueError(f"the table of {names[0]!r} names {unknown[0]!r}, which is not declared.")
        cells += check_table(names[0], (len(states[name.casefold()]) for name in names))
        if re.search(r"(?:^|;)\s*default\s", table[2]):
            raise ValueError(f"the table of {names[0]!r} has a default row, which pgmpy misreads. List every row.")
        for row in map(_words, re.findall(r"\(([^()]*)\)", table[2])):
            if len(row) != len(names) - 1 or any(
                s not in states[p.casefold()] for p, s in zip(names[1:], row, strict=True)
            ):
                raise ValueError(f"the table of {names[0]!r} has a row ({', '.join(row)}) that its parents lack.")
    check_model(cells)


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

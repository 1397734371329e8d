"""Hugin's NET format. pgmpy's reader splits states at spaces and stops at Hugin's own comments, so this one is ours."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from pgm_classifiers.arrays import Floats
from pgm_classifiers.formats.networks.dialect import NOTE, Dialect, FileNode, numbers_in, one_each, positions, written
from pgm_classifiers.formats.networks.names import identifier
from pgm_classifiers.formats.plain_files import decoded

_TOKEN = re.compile(r'%[^\n]*|//[^\n]*|("(?:[^"\\]|\\.)*"|[][][-+.\w]+;[-+.\w]+[][]|[{}=;|]|[^\s{}=;|()",%]+)')
_KEYWORDS = ("net", "node", "potential", "states", "data", "class", "decision", "utility", "discrete", "continuous")


def _read(content: bytes) -> list[FileNode]:
    nodes, potentials = [], []
    for head, fields in _blocks(filter(None, _TOKEN.findall(decoded(content)))):
        kind, *names = [word for word in head if word not in ("discrete", "|")] or [""]
        if kind == "node" and len(names) == 1:
            nodes.append((names[0], fields.get("states", []), "".join(fields.get(NOTE, []))))
        elif kind == "potential" and names:
            potentials.append((names[0], (names[1:], numbers_in(names[0], fields.get("data", [])))))
        elif kind != "net":
            raise ValueError(f"{' '.join(head)[:80]!r} is not a discrete chance node or its table.")
    tables = one_each(potentials)
    if strays := tables.keys() - {name for name, _, _ in nodes}:
        raise ValueError(f"there is a table for {min(strays)!r}, which is not declared.")
    own = (tables.get(name, ([], np.zeros(0))) for name, _, _ in nodes)
    return [
        FileNode(n, states, parents, numbers, note)
        for (n, states, note), (parents, numbers) in zip(nodes, own, strict=True)
    ]


def _blocks(tokens: Iterator[str]) -> Iterator[tuple[list[str], dict[str, list[str]]]]:
    """The words before each pair of braces, and the values of the fields inside."""
    words: list[str] = []
    fields: dict[str, list[str]] = {}
    head = None
    for token in tokens:
        if token not in ("{", ";", "}"):
            words.append(re.sub(r"\\(.)", r"\1", token[1:-1]) if token.startswith('"') else token)
            continue
        if token == "{":
            if head is not None:
                raise ValueError(f"{' '.join(head)[:80]!r} has braces inside it; classes of networks are not read.")
            head, fields = words, {}
        elif words:
            fields[words[0]] = words[2:]
        if token == "}" and head is not None:
            yield head, fields
            head = None
        words = []
    if head is not None:
        raise ValueError(f"the file ends inside {' '.join(head)[:80]!r}.")


def _write(nodes: Sequence[FileNode]) -> bytes:
    lines, places, sizes = ["net", "{", "}"], positions(nodes), {node.name: len(node.states) for node in nodes}
    bottom = max(y for _, y in places.values()) + 40  # Hugin's y runs upward
    for node in nodes:
        (x, y), states = places[node.name], " ".join(f'"{state}"' for state in node.states)
        lines += [f"node {node.name}", "{", f"  states = ({states});", f"  position = ({x} {bottom - y});"]
        lines += [f'  {NOTE} = "{node.note}";'] * bool(node.note) + ["}"]
    for node in nodes:
        table = node.numbers.reshape([sizes[name] for name in (*node.parents, node.name)])
        lines.append(f"potential ( {node.name}{' | ' * bool(node.parents)}{' '.join(node.parents)} )")
        lines += ["{", f"  data = {_nested(table)};", "}"]
    return "\n".join([*lines, ""]).encode()


def _nested(table: Floats) -> str:
    return "(" + (written(table) if table.ndim == 1 else "\n    ".join(map(_nested, table))) + ")"


def _node_name(text: str) -> str:
    """pgmpy would take the end of "lymph_node" for the start of a node."""
    name = identifier(text)
    return name + "_" * (name in _KEYWORDS or name.endswith(("node", "potential")))


def _state_name(text: str) -> str:
    """Hugin takes any text, but pgmpy only these characters."""
    return text if re.fullmatch(r"[\w.+<>=?-]+", text, re.ASCII) else identifier(text)


HUGIN = Dialect("Hugin NET", _read, _write, _node_name, _state_name)

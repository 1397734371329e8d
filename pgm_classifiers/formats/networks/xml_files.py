"""XMLBIF and GeNIe's XDSL.

pgmpy's readers fail on an XMLBIF file with no name or with a free-text property, and silently drop the nodes of an XDSL
file that are not plain tables, so these read the XML themselves.
"""

import re
from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from pgm_classifiers.arrays import Floats
from pgm_classifiers.formats.networks.dialect import NOTE, Dialect, FileNode, numbers_in, one_each, positions, written
from pgm_classifiers.formats.networks.names import identifier
from pgm_classifiers.limits import check_table

_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def _read_xmlbif(content: bytes) -> list[FileNode]:
    root, nodes = _parsed(content), []
    definitions = root.findall(".//DEFINITION") + root.findall(".//PROBABILITY")
    tables = one_each(("".join(_texts(table, "FOR")), table) for table in definitions)
    for variable in root.iter("VARIABLE"):
        name = "".join(_texts(variable, "NAME"))
        if variable.get("TYPE", "nature") in ("decision", "utility"):
            raise ValueError(f"{name!r} is a {variable.get('TYPE')} node, not a chance node.")
        table = tables.pop(name, Element("none"))
        notes = (text.partition("=")[2].strip() for text in _texts(variable, "PROPERTY") if text.startswith(f"{NOTE} "))
        numbers = numbers_in(name, " ".join(_texts(table, "TABLE")).split())
        nodes.append(FileNode(name, _texts(variable, "OUTCOME"), _texts(table, "GIVEN"), numbers, next(notes, "")))
    if tables:
        raise ValueError(f"there is a table for {min(tables)!r}, which is not declared.")
    return nodes


def _write_xmlbif(nodes: Sequence[FileNode]) -> bytes:
    root, places = Element("BIF", VERSION="0.3"), positions(nodes)
    network = SubElement(root, "NETWORK")
    _add(network, "NAME", "classifier")
    for node in nodes:
        variable = SubElement(network, "VARIABLE", TYPE="nature")
        _add(variable, "NAME", node.name)
        _add(variable, "OUTCOME", *node.states)
        _add(variable, "PROPERTY", f"position = {places[node.name]}", *[f"{NOTE} = {node.note}"] * bool(node.note))
    for node in nodes:
        table = SubElement(network, "DEFINITION")
        _add(table, "FOR", node.name)
        _add(table, "GIVEN", *node.parents)
        _add(table, "TABLE", written(node.numbers))
    return _serialised(root)


def _read_xdsl(content: bytes) -> list[FileNode]:
    root, nodes = _parsed(content), []
    by_agrum = any(own.get("app", "").startswith("aGrUM") for own in root.iter("genie"))
    if by_agrum and any(len((parents.text or "").split()) > 1 for parents in root.iter("parents")):
        raise ValueError(
            "pyAgrum wrote this file, and it orders parents unlike GeNIe. Save it as .bifxml there instead."
        )
    for node in root.iterfind("nodes/*"):
        name, states = node.get("id", ""), [state.get("id", "") for state in node.iterfind("state")]
        if node.tag == "cpt":
            numbers = numbers_in(name, node.findtext("probabilities", "").split())
        elif node.tag == "deterministic":
            numbers = _certain(name, states, node.findtext("resultingstates", "").split())
        else:
            raise ValueError(f"{name!r} is a {node.tag} node. In GeNIe, change it to a general chance node.")
        note = node.findtext(f"property[@id='{NOTE}']", "")
        nodes.append(FileNode(name, states, node.findtext("parents", "").split(), numbers, note))
    return nodes


def _certain(name: str, states: list[str], results: list[str]) -> Floats:
    check_table(name, (len(results), len(states)))
    return (np.array(results)[:, None] == np.array(states)).astype(np.float64).ravel()


def _write_xdsl(nodes: Sequence[FileNode]) -> bytes:
    """GeNIe wants parents before their children. It shows each node under its full name."""
    root, by_name = Element("smile", version="1.0", id="classifier", numsamples="10000"), {n.name: n for n in nodes}
    tables = SubElement(root, "nodes")
    screen = SubElement(
        SubElement(root, "extensions"), "genie", version="1.0", app="pgm_classifiers", name="classifier"
    )
    for name, (x, y) in positions(nodes).items():
        node, table, box = by_name[name], SubElement(tables, "cpt", id=name), SubElement(screen, "node", id=name)
        for state in node.states:
            SubElement(table, "state", id=state)
        _add(table, "parents", *[" ".join(node.parents)] * bool(node.parents))
        _add(table, "probabilities", written(node.numbers))
        if node.note:
            SubElement(table, "property", id=NOTE).text = node.note
        _add(box, "name", _xml_name(node.title))
        SubElement(box, "interior", color="e3edf9")
        SubElement(box, "outline", color="1d4f91")
        SubElement(box, "font", color="000000", name="Arial", size="8")
        _add(box, "position", f"{x} {y} {x + 120} {y + 50}")
    return _serialised(root)


def _parsed(content: bytes) -> Element:
    try:
        return ElementTree.fromstring(content.lstrip())
    except ElementTree.ParseError as error:
        raise ValueError(f"this is not well-formed XML ({error}).") from None


def _texts(parent: Element, tag: str) -> list[str]:
    return [(child.text or "").strip() for child in parent.iterfind(tag)]


def _add(parent: Element, tag: str, *texts: str) -> None:
    for text in texts:
        SubElement(parent, tag).text = text


def _serialised(root: Element) -> bytes:
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="UTF-8", xml_declaration=True) + b"\n"


def _xml_name(text: str) -> str:
    """XML has no control characters, and its readers drop outer spaces."""
    return _NOT_XML.sub(" ", text).strip() or "blank"


XMLBIF = Dialect("XMLBIF", _read_xmlbif, _write_xmlbif, _xml_name, _xml_name, holds_constants=True)
XDSL = Dialect("GeNIe XDSL", _read_xdsl, _write_xdsl, identifier, identifier)

"""XML files, one element at a time, so that memory does not grow with the file."""

import re
from collections.abc import Container, Iterator
from pathlib import Path
from xml.etree import ElementTree

from waylore.errors import InputError
from waylore.roads.files import damaged, first_bytes, unpacked

MAX_DEPTH = 64

_PROLOG_BYTES = 2**18


def xml_elements(path: Path, names: Container[str]) -> Iterator[ElementTree.Element]:
    """The outermost elements with these names, each with its children. Tags lose their namespace.

    The file may be compressed. Errors speak of it as "it", so callers put its name in front.
    """
    with unpacked(path) as plain, plain.open("rb") as stream:
        prolog = first_bytes(plain, _PROLOG_BYTES).replace(b"\0", b"")
        if b"<!ENTITY" in prolog or (len(prolog) == _PROLOG_BYTES and not re.search(rb"<[A-Za-z]", prolog)):
            raise InputError("It declares XML entities or has no element near its start. Export it again.")
        stream.seek(len(prolog) - len(prolog.lstrip()))
        parents: list[ElementTree.Element] = []
        wanted = None
        try:
            for event, element in ElementTree.iterparse(stream, ("start", "end")):
                if event == "start":
                    element.tag = element.tag.rpartition("}")[2]
                    parents.append(element)
                    if len(parents) > MAX_DEPTH:
                        raise InputError(f"Its elements are nested over {MAX_DEPTH} deep.")
                    if wanted is None and element.tag in names:
                        wanted = element
                    continue
                parents.pop()
                if wanted is not None and element is wanted:
                    yield wanted
                    wanted = None
                if wanted is None and parents:
                    parents[-1].remove(element)
        except (ElementTree.ParseError, LookupError) as error:
            raise damaged(error) from None

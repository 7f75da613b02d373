"""Facts, indexed for following paths in either direction."""

from collections.abc import Iterable


def backwards(hop: str) -> str:
    return hop[1:] if hop.startswith("^") else "^" + hop


class Graph:
    def __init__(self) -> None:
        self._tails: dict[str, dict[str, list[str]]] = {}

    def __contains__(self, node: str) -> bool:
        return node in self._tails

    def add(self, subject: str, relation: str, object_: str) -> None:
        self._tails.setdefault(subject, {}).setdefault(relation, []).append(object_)
        self._tails.setdefault(object_, {}).setdefault(backwards(relation), []).append(subject)

    def hops(self, node: str) -> list[str]:
        return list(self._tails.get(node, ()))

    def follow(self, start: str, path: Iterable[str]) -> list[str]:
        """Everything the path reaches; sorted, so that hash order never shows in the output."""
        nodes = {start}
        for hop in path:
            nodes = {tail for node in nodes for tail in self._tails.get(node, {}).get(hop, ())}
        return sorted(nodes)

"""How long work reports its progress, without knowing who is watching."""

from collections.abc import Iterable
from typing import Protocol


class Tracker(Protocol):
    def __call__[Item](self, items: Iterable[Item], description: str, total: int) -> Iterable[Item]:
        """Pass the items through, showing how many have gone by."""


def untracked[Item](items: Iterable[Item], description: str, total: int) -> Iterable[Item]:
    return items

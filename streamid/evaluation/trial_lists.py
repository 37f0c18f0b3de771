"""Trial lists: Kaldi's `<enrol> <test> target|nontarget`, and VoxCeleb's `1|0 <enrol> <test>`."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from streamid.audio import files
from streamid.compute.arrays import Bools, Ints
from streamid.errors import UsageError
from streamid.evaluation.corpus import Corpus, Utterance, read_listed
from streamid.evaluation.lines import composed, locate
from streamid.evaluation.lists import labelled, read_rows
from streamid.evaluation.trials import Speech, Trials

_FORMS = "`<enrol> <test> target|nontarget` or `1|0 <enrol> <test>`"


def read_list(
    path: Path, exist: Callable[[str, str], bool] = lambda *_: False
) -> list[tuple[str, str, str, bool]]:
    """The place, enrolment, test and truth of each trial. `exist` settles where names with spaces part."""
    trials = []
    truths: dict[tuple[str, str], bool] = {}
    for target, row in labelled(read_rows(path), _FORMS):
        if not (pair := row.only_split() or next((pair for pair in row.splits() if exist(*pair)), None)):
            raise UsageError(f"{row.where}: expected {_FORMS}; put a path with spaces in double quotes")
        if truths.setdefault(pair, target) != target:
            raise UsageError(f"{row.where}: an earlier line gives this pair the other label")
        trials.append((row.where, *pair, target))
    return trials


class _Source:
    """Where the names on one side of a list are found."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise UsageError(f"{folder}: no such folder")
        self.folder = folder
        self._corpus = read_listed(folder) or Corpus({}, {})
        self.owners = {key: name for name, keys in self._corpus.speakers.items() for key in keys}

    def find(self, name: str) -> tuple[Utterance, ...]:
        """A listed utterance or speaker, or else a recording or a folder of them."""
        key, utterances = composed(name), self._corpus.utterances
        if keys := [key] if key in utterances else self._corpus.speakers.get(key):
            return tuple(utterances[key] for key in keys)
        path = locate(name, [self.folder, Path()])
        return tuple(map(Utterance, files.find(path))) if os.path.exists(path) else ()


def listed_trials(path: Path, folders: list[Path], complain: Callable[[str], None]) -> Trials:
    """`folders` holds both sides' audio, or each side's; with none, it is beside the list."""
    sources = [_Source(folder) for folder in folders or [path.parent]]
    sources = [sources[0], sources[-1]]
    rows = read_list(path, lambda *pair: all(map(_Source.find, sources, pair, strict=True)))
    sides: tuple[Speech, Speech] = {}, {}
    missing: dict[tuple[Path, str], str] = {}
    for where, enrolled, tested, _ in rows:
        for name, side, source in zip((enrolled, tested), sides, sources, strict=True):
            if name not in side:
                side[name] = source.find(name)
                if not side[name]:
                    missing.setdefault((source.folder, name), f"{where}: {name!r} is not in {source.folder}")
    if not all(any(side.values()) for side in sides):
        raise UsageError(f"{next(iter(missing.values()))}; name the folder that the list's names refer to")
    for line in missing.values():
        complain(line)
    positions = [{name: position for position, name in enumerate(side)} for side in sides]
    pairs = np.array([(positions[0][enrolled], positions[1][tested]) for _, enrolled, tested, _ in rows]).T
    target = np.array([row[3] for row in rows])
    return Trials(*sides, pairs, _speakers(sides, sources, pairs, target), target)


def _speakers(sides: tuple[Speech, Speech], sources: list[_Source], pairs: Ints, target: Bools) -> Ints:
    """A list names no speakers: one person is whatever target trials, or a Kaldi speaker, join."""
    nodes: dict[tuple[Path, str], int] = {}
    ends = []
    for side, source, positions in zip(sides, sources, pairs, strict=True):
        names = [source.owners.get(composed(name), name) for name in side]
        ends.append(np.array([nodes.setdefault((source.folder, n), len(nodes)) for n in names])[positions])
    links = coo_array((np.ones(target.sum()), (ends[0][target], ends[1][target])), (len(nodes), len(nodes)))
    speakers: Ints = connected_components(links, directed=False)[1][np.stack(ends)]
    return speakers

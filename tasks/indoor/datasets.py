"""Which of a dataset's episodes make up each split. No scene is needed for this."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from embodied_il.errors import UserError
from embodied_il.files import digest, file_digest
from embodied_il.task import Split

from .episode_files import EpisodeList, Reader, concatenate, json_files
from .reading import stem

MAX_EPISODES = 20_000_000
_MOST_HELD_OUT = 10_000


def test_scenes(names: Sequence[str]) -> set[str]:
    """Of scenes that come with no split, the last fifth by name. That is none if there are few."""
    ordered = sorted(set(names))
    return set(ordered[len(ordered) - len(ordered) // 5 :])


class Dataset:
    """An episode file with its shards, a folder of files, or a folder of train, val and test."""

    def __init__(self, path: Path, reader: Reader) -> None:
        self.path, self._reader = path, reader
        self._read: dict[str, tuple[EpisodeList, list[Path]]] = {}
        parts = {name: _files_in(path / name) for name in ("train", "val", "test")}
        if parts["val"] or parts["test"]:
            self._parts = {name: files for name, files in parts.items() if files}
        else:
            self._parts = {"all": parts["train"] or ([path] if path.is_file() else _files_in(path))}
            if not self._parts["all"]:
                raise UserError(f"{path}: no .json or .json.gz episode file there; check --dataset")

    def episodes(self, split: Split) -> EpisodeList:
        """The split's episodes, shuffled in a fixed way so that every prefix is a fair sample."""
        if "all" in self._parts:
            episodes = self._part("all")
            chosen = np.full(len(episodes), True) if split == "given" else self._divided == split
        elif split in ("test", "given") or (split == "val" and self._has_own_val):
            episodes = self._part("test" if split != "val" and "test" in self._parts else "val")
            chosen = np.full(len(episodes), True)
        else:
            episodes = self._part("train")
            tenths = _tenths(episodes.hashes())
            chosen = (tenths >= 0) if self._has_own_val else (tenths == 0) == (split == "val")
        if not chosen.any():
            raise UserError(f"{self.path}: too few episodes for a {split} split; give more")
        # Hashed again, since the hashes themselves choose the split.
        ranks = episodes.hashes().view(np.uint64)[chosen] * np.uint64(0xD1342543DE82EF95)
        return episodes[np.flatnonzero(chosen)[np.argsort(ranks, kind="stable")]]

    def fingerprint(self) -> str:
        for name in self._parts:
            self._part(name)
        return digest({name: list(map(file_digest, self._read[name][1])) for name in self._parts})

    @property
    def _has_own_val(self) -> bool:
        return "val" in self._parts and "test" in self._parts

    @cached_property
    def _divided(self) -> np.ndarray:
        """The split of each episode of a dataset that has none of its own."""
        episodes = self._part("all")
        unseen, tenths = test_scenes(episodes.scenes), _tenths(episodes.hashes())
        is_test = np.array([scene in unseen for scene in episodes.scenes], bool)
        is_test = is_test[episodes.rows["scene"]] if unseen else tenths == 1
        return np.array(["train", "val", "test"], object)[np.where(is_test, 2, tenths == 0)]

    def _part(self, name: str) -> EpisodeList:
        if name not in self._parts:
            raise UserError(f"{self.path}: no episode files in {name}/; add them, or name one file")
        if name not in self._read:
            self._read[name] = self._read_files(self._parts[name])
        return self._read[name][0]

    def _read_files(self, first: list[Path]) -> tuple[EpisodeList, list[Path]]:
        files, known, lists, count = list(first), {path.resolve() for path in first}, [], 0
        for path in files:
            episodes, shards = self._reader(path)
            lists.append(episodes)
            if (count := count + len(episodes)) > MAX_EPISODES:
                raise UserError(f"{self.path}: over {MAX_EPISODES:,} episodes; give a part of them")
            files += [shard for shard in shards if shard.resolve() not in known]
            known.update(shard.resolve() for shard in shards)
        if not count:
            raise UserError(
                f"{first[0]}: no episodes in it or in shards beside it; check --dataset"
            )
        return concatenate(lists), files


def _files_in(folder: Path) -> list[Path]:
    """Habitat names a split's index file after its folder. Without one, every file counts."""
    index = [path for path in json_files(folder, "*") if stem(path) == folder.name]
    return index or json_files(folder)


def _tenths(hashes: np.ndarray) -> np.ndarray:
    """Numbers the episodes by groups of a tenth of them at most. Duplicates share a group."""
    distinct, ranks = np.unique(hashes, return_inverse=True)
    return ranks // min(max(len(distinct) // 10, 1), _MOST_HELD_OUT)

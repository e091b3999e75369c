"""Files of tensors that are whole or absent, and the series of them that a run resumes from."""

import io
import logging
import pickle
import zipfile
from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import Any

import torch

from ..errors import UserError
from ..files import replacing

FORMAT = 1
_KEPT = 2
_LEAST_SECONDS, _MOST_SECONDS = 10, 600
_SAVING_SHARE = 0.02

_log = logging.getLogger(__name__)


class DamagedError(UserError):
    pass


def write_tensors(path: Path, contents: dict[str, Any]) -> None:
    # Through memory, since torch turns a full disk into an error that does not name it.
    buffer = io.BytesIO()
    torch.save({"format": FORMAT, **contents}, buffer)
    with replacing(path) as file:
        file.write(buffer.getbuffer())


def read_tensors(path: Path) -> dict[str, Any]:
    try:
        # torch.load does not verify the archive's checksums.
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():
                raise zipfile.BadZipFile
        contents = torch.load(path, map_location="cpu", weights_only=True)
        version = contents["format"]
    except PermissionError:
        raise
    except (
        zipfile.BadZipFile, pickle.UnpicklingError, EOFError, KeyError, OSError, RuntimeError,
        ValueError,
    ) as error:  # fmt: skip
        raise DamagedError(f"{path} is damaged") from error
    if version > FORMAT:
        raise UserError(f"{path}: format {version} is newer than {FORMAT}; upgrade embodied-il")
    return contents


class Checkpoints:
    def __init__(self, run_folder: Path) -> None:
        self.folder = run_folder / "checkpoints"

    def save(self, steps: int, contents: dict[str, Any]) -> None:
        """The oldest checkpoint goes only once the new one is on disk."""
        self.folder.mkdir(exist_ok=True)
        write_tensors(self.folder / f"{steps:013}.pt", contents)
        for path in self._newest_first()[_KEPT:]:
            path.unlink()

    def load(self) -> dict[str, Any] | None:
        """The newest checkpoint that is whole. Damaged ones are set aside."""
        for path in self._newest_first():
            try:
                return read_tensors(path)
            except DamagedError as error:
                path.replace(path.with_suffix(".damaged"))
                fallback = "the checkpoint before" if self._newest_first() else "the start"
                _log.warning("%s; going back to %s", error, fallback)
        return None

    def _newest_first(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]*.pt"), reverse=True)


class SaveTimer:
    """Says when a checkpoint is due: every `seconds`, or by default so that saving costs little."""

    def __init__(self, seconds: float | None) -> None:
        self.seconds = seconds
        self.saved_at, self.took = monotonic(), 0.0

    def due(self) -> bool:
        # The upper bound keeps one stall of a disk from putting hours at risk.
        default = min(max(_LEAST_SECONDS, self.took / _SAVING_SHARE), _MOST_SECONDS)
        return monotonic() - self.saved_at >= (default if self.seconds is None else self.seconds)

    def time(self, save: Callable[[], None]) -> None:
        started = monotonic()
        save()
        self.saved_at = monotonic()
        self.took = self.saved_at - started

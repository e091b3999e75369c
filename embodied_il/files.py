"""Hashing, safe writing, and the cache folder."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs
from filelock import FileLock

from .errors import UserError


def digest(*parts: object) -> str:
    """A short stable hash of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def content_digest(path: Path) -> str:
    """A hash of a file, or of the names and contents of all files under a folder."""
    if not path.is_dir():
        return file_digest(path)
    files = sorted(file for file in path.rglob("*") if file.is_file())
    return digest([(file.relative_to(path).as_posix(), file_digest(file)) for file in files])


def cache_folder(kind: str) -> Path:
    """A folder for things that can be rebuilt. `EMBODIED_IL_CACHE` moves it."""
    root = os.environ.get("EMBODIED_IL_CACHE") or platformdirs.user_cache_dir("embodied-il")
    folder = Path(root) / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def lock_for(path: Path) -> FileLock:
    """Hold it from reading a file until it is rewritten, so that no other writer's work is lost."""
    return FileLock(cache_folder("locks") / digest(str(path.resolve())))


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write `path` whole or not at all: a kill or a full disk leaves the old file in place."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Fill a draft that takes the name `folder` once it is whole. Nothing is overwritten."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder}: is there already; name a new folder")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", f".{folder.name}.", folder.parent) as scratch:
        (draft := Path(scratch) / "draft").mkdir()
        yield draft
        draft.replace(folder)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())

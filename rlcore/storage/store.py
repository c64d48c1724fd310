"""The saves and replay chunks of one run, written by a background thread.

A save names the chunks that it needs and is renamed into place after them, so it exists whole
or not at all. The previous save and its chunks are kept in case the newest is damaged later.
"""

import contextlib
import re
import sys
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from rlcore.errors import NewerFormatError, RunError
from rlcore.interfaces import Chunk, State
from rlcore.storage.files import PARTIAL_SUFFIX, HeldFileError, pack, unpack, write_atomically

FORMAT = 1
_MAX_PENDING_WRITES = 8  # bounds the memory that a slow disk can take
_READERS = 4
_SAVE_NAME = re.compile(r"save-\d{9}\.v(\d+)\.zst")
_CHUNK_NAME = re.compile(r"rows-\d{12}\.zst")


class _ChunkRecord(NamedTuple):
    start: int
    stop: int
    checksum: int


class _Kept(NamedTuple):
    path: Path
    step: int
    chunks: list[_ChunkRecord]


class Save(NamedTuple):
    path: Path
    step: int
    state: State
    chunks: list[_ChunkRecord]  # the intact run of chunks that ends with the newest
    skipped: list[Path]  # newer saves that are damaged, or whose replay is


class _SavedReplay:
    """Reads a few chunks at a time, each in a thread, as often as it is gone through."""

    def __init__(self, paths: dict[_ChunkRecord, Path]) -> None:
        self._paths = paths

    def __iter__(self) -> Iterator[Chunk]:
        with ThreadPoolExecutor(_READERS, "replay") as readers:
            reading: deque[Future[Chunk]] = deque()
            for record in self._paths:
                reading.append(readers.submit(self._read, record))
                if len(reading) > _READERS:
                    yield reading.popleft().result()
            yield from (chunk.result() for chunk in reading)

    def _read(self, record: _ChunkRecord) -> Chunk:
        return Chunk(record.start, record.stop, unpack(self._paths[record].read_bytes()))


def _tell(message: str) -> None:
    with contextlib.suppress(OSError):  # after SIGHUP there is no terminal
        tqdm.write(message, sys.stderr)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.cpu_seconds = 0.0  # spent by the background thread
        self._kept: list[_Kept] = []  # the previous save and the current one
        self._chunks: list[_ChunkRecord] = []  # the current save's, and those written since
        self._writer = ThreadPoolExecutor(1, "store")
        self._pending: deque[Future[None]] = deque()
        self._failure: OSError | None = None
        self._held: set[str] = set()  # the visible files that are out of date

    @property
    def current(self) -> Path | None:
        """The save last adopted or written."""
        return self._kept[-1].path if self._kept else None

    def saves(self) -> list[Path]:
        """Return the save files, newest first."""
        found = []
        for path in self.folder.glob("state/save-*"):
            if name := _SAVE_NAME.fullmatch(path.name):
                if int(name[1]) > FORMAT:
                    raise NewerFormatError(path, int(name[1]), FORMAT)
                found.append(path)
        return sorted(found, reverse=True)

    def find_save(self) -> Save | None:
        """Return the newest save, or an older one if that alone still has its whole replay."""
        paths, incomplete = self.saves(), None
        for index, path in enumerate(paths):
            try:
                content = unpack(path.read_bytes())
            except ValueError:
                continue
            records = [_ChunkRecord(*record) for record in content["chunks"]]
            intact = self._intact_tail(records)
            save = Save(path, content["step"], content["state"], intact, paths[:index])
            if save.chunks == records and (records or not incomplete):
                return save
            incomplete = incomplete or save
        return incomplete

    def adopt(self, save: Save) -> Iterable[Chunk]:
        """Continue from this save, and return its replay."""
        self._kept, self._chunks = [_Kept(save.path, save.step, save.chunks)], save.chunks
        return _SavedReplay({record: self._chunk_path(record) for record in save.chunks})

    def add_chunk(self, chunk: Chunk) -> None:
        self._submit(self._write_chunk, chunk)

    def save(self, step: int, state: State, oldest_row: int, files: dict[str, bytes]) -> None:
        """Write a save, and after it the given files, so that they are never ahead of it."""
        self._submit(self._write_save, step, state, oldest_row, files)

    def write_visible_files(self, files: dict[str, bytes]) -> None:
        """Write files that derive from a save. One that another program holds can wait."""
        for name, content in files.items():
            path = self.folder / name
            try:
                write_atomically(path, content)
            except HeldFileError:
                if name not in self._held:
                    _tell(
                        f"{path} is out of date, since another program seems to have it open. The "
                        "run itself is saved. Close that program, and the next save or the same "
                        "command will write the file."
                    )
                self._held.add(name)
            else:
                if name in self._held:
                    _tell(f"{path} is up to date again.")
                self._held.discard(name)

    def wait(self, pending: int = 0) -> None:
        """Block until at most so many writes are left. Raises if any write has failed."""
        while len(self._pending) > pending or (self._pending and self._pending[0].done()):
            self._pending.popleft().result()
        if self._failure:
            kept = "Its last save is intact" if self.current else "It has no save yet"
            raise RunError(
                f"Cannot save the run in {self.folder}: {self._failure.strerror}. {kept}; "
                "mend that and repeat the command to go on."
            ) from self._failure

    def _submit(self, write: Callable[..., None], *arguments: Any) -> None:
        def job() -> None:
            began = time.thread_time()
            try:
                if not self._failure:  # a later save would name chunks that are not there
                    write(*arguments)
            except OSError as error:
                self._failure = error
            self.cpu_seconds += time.thread_time() - began

        self.wait(_MAX_PENDING_WRITES)
        self._pending.append(self._writer.submit(job))

    def _write_chunk(self, chunk: Chunk) -> None:
        content = pack(chunk.arrays)
        record = _ChunkRecord(chunk.start, chunk.stop, zlib.crc32(content))
        write_atomically(self._chunk_path(record), content)
        self._chunks = [*self._chunks, record]

    def _write_save(
        self, step: int, state: State, oldest_row: int, files: dict[str, bytes]
    ) -> None:
        self._chunks = [record for record in self._chunks if record.stop > oldest_row]
        number = max((int(path.name[5:14]) for path in self.saves()), default=0) + 1
        path = self.folder / "state" / f"save-{number:09}.v{FORMAT}.zst"
        write_atomically(path, pack({"step": step, "state": state, "chunks": self._chunks}))
        # A save of the same step shares all its chunks, so an earlier one is the better fallback.
        fallback = [kept for kept in self._kept if kept.step < step] or self._kept
        self._kept = [*fallback[-1:], _Kept(path, step, self._chunks)]
        needed = {kept.path for kept in self._kept}
        needed |= {self._chunk_path(record) for kept in self._kept for record in kept.chunks}
        self.write_visible_files(files)
        for subfolder, ours in (("state", _SAVE_NAME), ("replay", _CHUNK_NAME)):
            for old in list(self.folder.glob(f"{subfolder}/*")):
                if old not in needed and ours.fullmatch(old.name.removesuffix(PARTIAL_SUFFIX)):
                    with contextlib.suppress(PermissionError):  # held; the next save tries again
                        old.unlink(missing_ok=True)

    def _intact_tail(self, records: list[_ChunkRecord]) -> list[_ChunkRecord]:
        for index in reversed(range(len(records))):
            path = self._chunk_path(records[index])
            if not path.is_file() or zlib.crc32(path.read_bytes()) != records[index].checksum:
                return records[index + 1 :]
        return records

    def _chunk_path(self, record: _ChunkRecord) -> Path:
        return self.folder / "replay" / f"rows-{record.start:012}.zst"

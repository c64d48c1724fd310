"""Writes TensorBoard's event files."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rlcore.backend.libraries import histogram_pb, tf
from rlcore.errors import RunError


def write_scalars(writer: Any, step: int, scalars: dict[str, float]) -> None:
    """Write to what `tf.summary.create_file_writer` returns."""
    with writer.as_default(step=step):
        for name, value in scalars.items():
            tf.summary.scalar(name, value)


class EventWriter:
    """Writes a TensorBoard event file."""

    def __init__(self, folder: Path) -> None:
        with self._reporting_failure():
            self._writer = tf.summary.create_file_writer(str(folder))

    def write(
        self, step: int, scalars: dict[str, float], histograms: dict[str, Sequence[Any]]
    ) -> None:
        with self._reporting_failure(), self._writer.as_default(step=step):
            write_scalars(self._writer, step, scalars)
            for name, values in histograms.items():
                summary = histogram_pb(name, values)  # in NumPy, which is far quicker at this size
                tf.summary.experimental.write_raw_pb(summary.SerializeToString())
            self._writer.flush()

    def close(self) -> None:
        with contextlib.suppress(tf.errors.OpError):  # `write` has flushed, or has said why not
            self._writer.close()

    @contextlib.contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except tf.errors.OpError as error:
            raise RunError(f"Cannot write TensorBoard events: {error.message}") from error

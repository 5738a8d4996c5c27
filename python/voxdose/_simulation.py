"""Runs, and the checks before them."""

from __future__ import annotations

import json
import threading
from collections.abc import Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native
from ._config import Config, Encoded, Images, rebased, voxels_of
from ._native import InputError
from ._notes import progress_display, warn
from ._options import as_words
from ._phantom import Phantom
from ._result import Result
from ._weights import delivery, weighted_sources

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from numpy.typing import ArrayLike
    from typing_extensions import Unpack

    from ._notes import OnProgress
    from ._options import FilePath, RunOptions


def _job_of(config: Config | FilePath, folder: Path | None = None) -> tuple[_native.Job, Images]:
    """A job that is reused needs the current `folder`, which may change before it reads a file again."""
    is_reused, folder = folder is not None, folder or Path()
    if not isinstance(config, Mapping):
        return _native.Job.read(folder / config, is_reused), {}
    encoded = Encoded(config, partial(voxels_of, config))
    job = _native.Job.parse(json.dumps(encoded.plain), folder / "config", encoded.native_images(), is_reused)
    return job, encoded.images


def _run(
    job: _native.Job,
    images: Images,
    changes: Encoded,
    output: FilePath | None,
    progress: bool | OnProgress | None,
    options: Mapping[str, object],
) -> Result:
    with progress_display(progress) as on_progress:
        held = job.run(
            json.dumps(changes.plain), changes.native_images(), output, as_words(options), on_progress
        )
    return Result(held, {**images, **changes.images})


def run(
    config: Config | FilePath,
    output: FilePath | None = None,
    *,
    progress: bool | OnProgress | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Simulates a configuration.

    Args:
        config: A dict with the keys of the JSON file, or the path of such a file.
        output: A file for the result and its checkpoints. Without one, nothing is written.
        progress: Whether to show a bar, or a function that takes each `Progress`. By default there is a
            bar in a terminal or a notebook.
        options: Those of `voxdose run`, with underscores: histories, target_uncertainty, target_region,
            max_seconds, seed, first_history, device, threads, analog, no_uncertainty, checkpoint_seconds,
            overwrite and resume.

    Raises:
        InputError: Before transport, if the input is bad.
        KeyboardInterrupt: On Ctrl-C, once the histories so far are in `output`.
    """
    return _run(*_job_of(config), Encoded({}, lambda: None), output, progress, options)


class Simulation:
    """Keeps a configuration's phantom and tables loaded, for many runs.

    The options are the defaults of each run. Runs from several threads take turns.
    """

    def __init__(self, config: Config | FilePath, **options: Unpack[RunOptions]) -> None:
        self._job, self._images = _job_of(config, Path.cwd())
        self._folder = Path.cwd() if isinstance(config, Mapping) else Path(config).absolute().parent
        self._config: dict[str, Any] = json.loads(self._job.config())
        self._voxels = partial(voxels_of, dict(config) if isinstance(config, Mapping) else self._config)
        self._options = options
        self._lock = threading.Lock()
        self._running_thread: int | None = None
        self._job.load(as_words(options))

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if self._running_thread == threading.get_ident():
            raise RuntimeError("This simulation is running, so its progress function cannot use it.")
        with self._lock:
            self._running_thread = threading.get_ident()
            try:
                yield
            finally:
                self._running_thread = None

    @cached_property
    def phantom(self) -> Phantom:
        """The voxels and the regions, as they are for the configuration's own sources."""
        with self._turn():
            return Phantom(self._job.phantom())

    def run(
        self,
        sources: Sequence[Config] | None = None,
        *,
        weights: ArrayLike | None = None,
        normalize: Config | None = None,
        output: FilePath | None = None,
        progress: bool | OnProgress | None = None,
        **options: Unpack[RunOptions],
    ) -> Result:
        """Gives the same bits as `voxdose.run` of the configuration with these changes, which last one run.

        Args:
            sources: They take the place of the configuration's "sources".
            weights: One for each source, position or spot. They are monitor units if the sources have those,
                and else shares. If the configuration scores an influence matrix, they are the histories that
                each column delivers: the run then scores no matrix, and `histories_delivered` is their sum.
            normalize: It takes the place of the configuration's "normalize". An empty dict removes that.
            output, progress, options: As in `voxdose.run`. A stop rule here replaces the default `histories`.
        """
        if sources is not None and weights is not None:
            raise InputError('weights: these go with the first sources. Give each new source its "share".')
        given = {"sources": sources, "normalize": normalize}
        changes = Encoded({key: value for key, value in given.items() if value is not None}, self._voxels)
        changes.plain = rebased(changes.plain, Path(), self._folder)
        if changes.plain.get("normalize") == {}:
            changes.plain["normalize"] = None
        if weights is not None and self._config.get("score", {}).get("influence", False) is not False:
            if "normalize" in self._config and normalize is None:
                warn('the weights are numbers of histories, and take the place of "normalize".')
            changes.plain = delivery(self._config, self._job.column_sources(), weights) | changes.plain
        elif weights is not None:
            changes.plain["sources"] = weighted_sources(
                self._config["sources"], self._job.column_sources(), weights
            )
        defaults: dict[str, object] = dict(self._options)
        if options.get("target_uncertainty") is not None or options.get("max_seconds") is not None:
            defaults.pop("histories", None)
        with self._turn():
            return _run(self._job, self._images, changes, output, progress, {**defaults, **options})


class Setup(Phantom):
    """A configuration as it was understood. Its text is what `voxdose check` prints."""

    def __init__(self, held: _native.Result, text: str) -> None:
        super().__init__(held)
        self._text = text.rstrip()

    def __repr__(self) -> str:
        return self._text


def check(config: Config | FilePath, report: FilePath | None = None, overwrite: bool = False) -> Setup:
    """Does all that a run does before transport. `report` names a page that draws the beams."""
    job, _ = _job_of(config)
    text = job.check(report, overwrite)
    return Setup(job.phantom(), text)

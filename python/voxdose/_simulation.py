"""Runs, and the checks before them."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from . import _native
from ._config import Config, Encoded, Images, decoded
from ._native import InputError
from ._notes import progress_display
from ._options import as_words
from ._phantom import Phantom
from ._result import Result
from ._weights import delivery, weighted_sources

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import ArrayLike
    from typing_extensions import Unpack

    from ._notes import OnProgress
    from ._options import FilePath, RunOptions

_STOP_RULES = {"histories", "target_uncertainty", "target_region", "max_seconds"}

# Only the latest result keeps its dose on the GPU, so that a list of results cannot fill that.
_on_gpu: weakref.WeakSet[Result] = weakref.WeakSet()
_on_gpu_lock = threading.Lock()


def _job_of(config: Config | FilePath, is_reused: bool) -> tuple[_native.Job, Images]:
    if not isinstance(config, Mapping):
        return _native.Job.read(config, is_reused), {}
    encoded = Encoded(config, config)
    return _native.Job.parse(encoded.text, encoded.native_images(), is_reused), encoded.images


def _run(
    job: _native.Job,
    images: Images,
    changes: Encoded,
    output: FilePath | None,
    progress: bool | OnProgress | None,
    options: Mapping[str, object],
) -> Result:
    with progress_display(progress) as on_progress:
        held = job.run(changes.text, changes.native_images(), output, as_words(options), on_progress)
    result = Result(held, {**images, **changes.images})
    if result._is_on_gpu:
        with _on_gpu_lock:
            while _on_gpu:
                _on_gpu.pop()._release_gpu()
            _on_gpu.add(result)
    return result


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
    return _run(*_job_of(config, is_reused=False), Encoded({}, {}), output, progress, options)


class Simulation:
    """Keeps a configuration's phantom and tables loaded, for many runs.

    The options are the defaults of each run. Runs from several threads take turns.
    """

    def __init__(self, config: Config | FilePath, **options: Unpack[RunOptions]) -> None:
        self._job, self._images = _job_of(config, is_reused=True)
        self._config = decoded(self._job.config(), self._images)
        self._options = options
        self._lock = threading.Lock()
        self._job.load(as_words(options))

    @cached_property
    def phantom(self) -> Phantom:
        """The voxels and the regions, as they are for the configuration's own sources."""
        with self._lock:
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
            weights: One for each source, or for each position or spot: their shares of the histories. If
                the configuration scores an influence matrix, they are the histories that each column
                delivers: the run then scores no matrix, and its `histories_delivered` is their sum.
            normalize: It takes the place of the configuration's "normalize".
            output, progress, options: As in `voxdose.run`. A stop rule here replaces all of the defaults'.
        """
        changes: dict[str, Any] = {}
        if sources is not None and weights is not None:
            raise InputError(
                'weights: these go with the configuration\'s sources. Give each new source its "share".'
            )
        if sources is not None:
            changes["sources"] = sources
        elif weights is not None and self._config.get("score", {}).get("influence", False) is not False:
            changes = delivery(self._config, self._job.column_sources(), weights)
        elif weights is not None:
            changes["sources"] = weighted_sources(self._config, self._job.column_sources(), weights)
        if normalize is not None:
            changes["normalize"] = normalize
        has_rule = any(options.get(key) is not None for key in _STOP_RULES - {"target_region"})
        defaults = {
            key: value for key, value in self._options.items() if not (has_rule and key in _STOP_RULES)
        }
        with self._lock:
            return _run(
                self._job,
                self._images,
                Encoded(changes, self._config),
                output,
                progress,
                {**defaults, **options},
            )


class Setup(Phantom):
    """A configuration as it was understood. Its text is what `voxdose check` prints."""

    def __init__(self, held: _native.Result, text: str) -> None:
        super().__init__(held)
        self._text = text.rstrip()

    def __repr__(self) -> str:
        return self._text


def check(config: Config | FilePath, report: FilePath | None = None, overwrite: bool = False) -> Setup:
    """Does all that a run does before transport. `report` names a page that draws the beams."""
    job, _ = _job_of(config, is_reused=False)
    text = job.check(report, overwrite)
    return Setup(job.phantom(), text)

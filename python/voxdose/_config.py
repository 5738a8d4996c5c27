"""Turns a configuration with arrays and images into JSON text, and back."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import _native
from ._image import Image, is_image
from ._native import InputError

Config = Mapping[str, Any]
Images = Mapping[str, Image]

_MAX_DEPTH = 32


def voxels_of(config: Config) -> Image | None:
    """The voxels on which a bare array lies: those of the phantom's image, or else those of "grid"."""
    phantom, grid = config.get("phantom"), config.get("grid")
    for value in phantom.values() if isinstance(phantom, Mapping) else ():
        if is_image(value):
            return Image.of(value)
    if not isinstance(grid, Mapping) or not {"shape", "voxel_cm", "corner_cm"} <= grid.keys():
        return None
    try:
        nothing = np.broadcast_to(False, [int(count) for count in reversed(grid["shape"])])
    except (TypeError, ValueError):
        raise InputError("config: /grid/shape: give the numbers of voxels along x, y and z.") from None
    return Image(nothing, grid["voxel_cm"], grid["corner_cm"])


class Encoded:
    """A configuration, or a part of one, as text. In the text, a name stands for each of its `images`."""

    def __init__(self, part: Config, whole: Config) -> None:
        self.images: dict[str, Image] = {}
        self._names: dict[int, tuple[str, object]] = {}
        self._whole = whole
        self.text = json.dumps(self._plain(part, "", 0))

    def native_images(self) -> dict[str, _native.Image]:
        return {name: image._to_native(name) for name, image in self.images.items()}

    def _plain(self, value: Any, where: str, depth: int) -> Any:  # noqa: ANN401
        if depth > _MAX_DEPTH:
            raise InputError(
                f"config: {where}: this is nested more than {_MAX_DEPTH} deep. Does it hold itself?"
            )
        if isinstance(value, float) and not math.isfinite(value):
            raise InputError(f"config: {where}: found {value}. Give a finite number.")
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, os.PathLike):
            return os.fsdecode(value)
        if is_image(value):
            return self._name(value, where)
        if isinstance(value, Mapping):
            return {str(key): self._plain(item, f"{where}/{key}", depth + 1) for key, item in value.items()}
        if isinstance(value, Sequence) and not isinstance(value, bytes):
            return [self._plain(item, f"{where}/{i}", depth + 1) for i, item in enumerate(value)]
        if hasattr(value, "columns"):  # A data frame.
            return self._plain({name: value[name] for name in value.columns}, where, depth)
        if hasattr(value, "__array__"):
            return self._plain_array(value, where, depth)
        raise InputError(
            f"config: {where}: found a {type(value).__name__}. Give numbers, text, lists or dicts."
        )

    def _plain_array(self, value: Any, where: str, depth: int) -> Any:  # noqa: ANN401
        try:
            array = np.asanyarray(value)
        except (TypeError, RuntimeError) as error:
            raise InputError(
                f"config: {where}: this is not an array in the host's memory: {error}"
            ) from error
        if array.dtype.names:
            return self._plain({name: array[name] for name in array.dtype.names}, where, depth)
        if array.ndim > 2:
            return self._name(value, where)
        if array.dtype.kind not in "biuf" or np.ma.is_masked(array) or not np.isfinite(array).all():
            return self._plain(array.tolist(), where, depth + 1)
        if array.dtype.kind == "f" or (array.dtype.kind == "b" and array.ndim):
            array = array.astype(float)  # Booleans may open and close the cells of a fluence map.
        return array.tolist()

    def _name(self, value: object, where: str) -> str:
        if id(value) not in self._names:
            name = f"<array at {where}>"
            self._names[id(value)] = (name, value)
            try:
                self.images[name] = Image.of(value) if is_image(value) else self._placed(value)
            except InputError as error:
                raise InputError(f"config: {where}: {str(error).removeprefix('Image: ')}") from None
        return self._names[id(value)][0]

    def _placed(self, values: Any) -> Image:  # noqa: ANN401
        voxels = voxels_of(self._whole)
        if voxels is None or np.shape(values) != voxels.values.shape:
            expected = "" if voxels is None else f", whose shape [z, y, x] is {voxels.values.shape}"
            raise InputError(
                f"this array of shape {tuple(np.shape(values))} does not lie on the voxels of the phantom's"
                f' image or of a full "grid"{expected}.'
                " Give its place, as in voxdose.Image(values, voxel_cm, corner_cm)."
            )
        return voxels.with_values(values)


def decoded(text: str, images: Images) -> dict[str, Any]:
    """The configuration of this text, with the images in the place of their names."""

    def with_images(members: dict[str, Any]) -> dict[str, Any]:
        return {
            key: images.get(value, value) if isinstance(value, str) else value
            for key, value in members.items()
        }

    config: dict[str, Any] = json.loads(text, object_hook=with_images)
    return config

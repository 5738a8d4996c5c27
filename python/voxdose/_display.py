"""A result as a picture, and in a notebook."""

from __future__ import annotations

import base64
import html
import importlib.util
import io
import json
import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from . import _native
from ._notes import Note

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike

    from ._result import Result

_LOWEST_SHOWN = 0.02  # Of the maximum.


def draw_slices(result: Result, figure: Figure, through: ArrayLike | None) -> Figure:
    """Lays the dose over the density, with the regions' outlines."""
    summary = json.loads(_native.inspect(result._held, []))
    centres = dict(zip("xyz", (result.x, result.y, result.z), strict=True))
    maximum = summary["maximum"] or {"position_cm": [axis.mean() for axis in centres.values()], "dose": None}
    point = dict(
        zip("xyz", np.asarray(maximum["position_cm"] if through is None else through, float), strict=True)
    )
    scale = result.histories_delivered or 1
    highest = maximum["dose"] or scale * result.dose.max() or 1
    phantom = result._plain_config().get("phantom", {})
    is_patient = "ct" in phantom or "labels" in phantom
    masks = [region.mask for region in list(result.regions.values())[:10]]

    figure.set_size_inches(11, 3.6)
    figure.set_layout_engine("constrained")
    planes = figure.subplots(1, 3)
    for plane, (normal, across, up) in zip(planes, map(tuple, ("zxy", "yxz", "xyz")), strict=True):
        index, axis = int(np.abs(centres[normal] - point[normal]).argmin()), "zyx".index(normal)
        half = {name: size / 2 for name, size in zip("xyz", result.voxel_cm, strict=True)}
        extent = [
            centres[name][end] + sign * half[name]
            for name in (across, up)
            for end, sign in ((0, -1), (-1, 1))
        ]
        dose = np.ma.masked_less(scale * result.dose.take(index, axis), _LOWEST_SHOWN * highest)
        plane.imshow(result.density.take(index, axis), "gray", vmin=0, vmax=2, origin="lower", extent=extent)
        wash = plane.imshow(dose, "turbo", vmin=0, vmax=highest, alpha=0.7, origin="lower", extent=extent)
        for cut in (mask.take(index, axis) for mask in masks):
            if cut.any() and not cut.all() and min(cut.shape) > 1:
                plane.contour(centres[across], centres[up], cut, [0.5], colors="white", linewidths=0.8)
        plane.set(
            xlabel=f"{across} (cm)", ylabel=f"{up} (cm)", title=f"{normal} = {centres[normal][index]:.4g} cm"
        )
        if up == "y" and is_patient:
            plane.invert_yaxis()  # A patient's y points to the back.
    figure.colorbar(wash, ax=planes, label="Gy" if result.histories_delivered else result.unit)
    return figure


def as_html(result: Result) -> str:
    """The summary and the slices. Without matplotlib, the report's page shows the slices."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Note)
        if importlib.util.find_spec("matplotlib"):
            from matplotlib.figure import Figure

            png = io.BytesIO()
            draw_slices(result, Figure(), None).savefig(png, format="png", dpi=90)
            encoded = base64.b64encode(png.getvalue()).decode()
            slices = f'<img alt="Slices of the dose" src="data:image/png;base64,{encoded}">'
        else:
            with tempfile.TemporaryDirectory() as folder:
                page = result.report(Path(folder, "report.html")).read_text(encoding="utf-8")
            slices = f'<iframe width="100%" height="600" srcdoc="{html.escape(page)}"></iframe>'
    return f"<pre>{html.escape(str(result))}</pre>{slices}"

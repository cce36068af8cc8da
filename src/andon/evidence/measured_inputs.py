"""The study of a measurement, without the readings of a sensor that failed or was mistyped.

Lines and networks carry a slope on to any distance, so a few such readings would wreck them.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from andon._arrays import Floats, Ints
from andon.dataset.dataset import Dataset
from andon.dataset.target import Measurement
from andon.dataset.typos import wrong_places
from andon.evidence.study import FEWEST_ROWS, Encoded, Study
from andon.messages import counted, quoted

_MOST_WRONG = 0.1  # More are a way of running, such as with a heater off.
_CLEAR = 3.0  # Standard errors


def prepare_measured(dataset: Dataset, target: Measurement) -> Study:
    """Wrong readings become gaps. The model's ranges then end before them, so it judges none."""
    encoded = Encoded.of(dataset, target.by)
    study = encoded.study(target)
    if not (wrong := dict(_wrong_readings(study))):
        return study
    del study
    study = encoded.with_blanks(wrong).study(target)
    note = (
        f"We took {counted(sum(map(len, wrong.values())), 'reading')} of {quoted(list(wrong))} as "
        "blank. They look like errors of typing or of the sensor, and the parts measure as usual."
    )
    return replace(study, notes=(*study.notes, note))


def _wrong_readings(study: Study) -> Iterator[tuple[str, Ints]]:
    """Each column that has any, with their rows in the table."""
    assert study.values is not None
    for j in np.flatnonzero(~study.categorical).tolist():
        readings = study.X[:, j].copy()
        offsets = study.products.offsets(study.X, j) if study.products else readings
        known = np.flatnonzero(~np.isnan(offsets))
        if len(known) < 2 * FEWEST_ROWS:
            continue
        far = known[np.union1d(*wrong_places(readings[known], offsets[known]))]
        if not len(far):
            continue
        is_high = offsets[far] > np.median(offsets[known])
        sides = [own for own in (far[is_high], far[~is_high]) if len(own)]
        wrong = [
            own
            for own in sides
            if len(own) <= _MOST_WRONG * len(known) and not _moved_the_result(study.values, own)
        ]
        if wrong:
            yield study.inputs[j].name, study.rows[np.sort(np.concatenate(wrong))]


def _moved_the_result(values: Floats, places: Ints) -> bool:
    """Then the readings may be true, and a cause. Rows that follow each other count as one."""
    rest, spells = np.delete(values, places), 1 + np.count_nonzero(np.diff(places) > 1)
    return bool(abs(values[places].mean() - rest.mean()) * np.sqrt(spells) > _CLEAR * rest.std())

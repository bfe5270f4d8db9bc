"""Changes that spare speech and music, and destroy a sound that lies higher, such as a bat's."""

from collections.abc import Mapping

import numpy as np

from earwitness.auditing.baseline import Baseline
from earwitness.interventions.bands import Lowpass
from earwitness.interventions.base import Intervention
from earwitness.interventions.codec import Codec
from earwitness.models.frequency_range import lie_above
from earwitness.runtime.notes import Note

_MP3_HZ = 16_000  # about where its encoder ends the spectrum


def destructive(
    changes: Mapping[str, Intervention], baseline: Baseline
) -> tuple[list[str], list[Note]]:
    """The changes that remove what these recordings are of, which makes them probes.

    Where only one label has sound so high, that may as well be a shortcut, so the verdict stands.
    """
    audited = baseline.audit_set
    strata = np.zeros(len(baseline.items), int) if audited.targets is None else audited.strata
    sizes, sure, doubtful = np.bincount(strata), list[str](), list[str]()
    for name, change in changes.items():
        if isinstance(change, Lowpass | Codec):
            hz = change.cutoff_hz if isinstance(change, Lowpass) else _MP3_HZ
            if (above := lie_above(hz, baseline.items)).any():
                hit = np.count_nonzero(2 * np.bincount(strata, above) > sizes)
                (sure if hit >= min(2, len(set(strata))) else doubtful).append(name)
    found = {"range.destroyed": sure, "range.maybe_destroyed": doubtful}
    return sure, [Note(kind, names=names) for kind, names in found.items() if names]

"""A passage's energy and time, summed over stretches as long as the samples' coarseness demands."""

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.energy.observation import EnergyTotals, TimeTotals
from waylore.kernels.compiled import kernel
from waylore.telemetry.match import Match
from waylore.telemetry.meter import Meter
from waylore.telemetry.motion import BREAK_S, Motion
from waylore.telemetry.passage import NO_METER, Passage
from waylore.telemetry.trip import Trip

_FINE_S = 5.0
_SHORTEST_STRETCH_M = 10.0
_PLACE_SD_M = 5.0
_GUESS_SD_SHARE = 0.3


@kernel
def _stretches(piece: Ints, may_begin: Bools, length_m: Floats, filling: Floats) -> Ints:
    """Number runs of parts whose `filling` adds up to 1. A piece's leftover joins the run before."""
    stretch = np.empty(len(piece), dtype=np.int64)
    number, first, run_m, filled = 0, 0, 0.0, 0.0
    for part in range(len(piece)):
        stretch[part], run_m, filled = number, run_m + length_m[part], filled + filling[part]
        is_full = run_m >= _SHORTEST_STRETCH_M and filled >= 1
        is_last = part + 1 == len(piece) or piece[part + 1] != piece[part]
        if is_last and not is_full and first > 0 and piece[first - 1] == piece[part]:
            number -= 1
            stretch[first : part + 1] = number
        if is_last or (is_full and may_begin[part + 1]):
            number, first, run_m, filled = number + 1, part + 1, 0.0, 0.0
    return stretch


def _coarse_s(step_s: float) -> float:
    """How long a stretch must take, if its ends are known only to within this step."""
    return 3 * step_s if step_s > _FINE_S else 1e-9


def driven_lengths_m(match: Match, passage: Passage) -> Floats:
    """Per part, what was driven there: its length, except on a false detour or a summary's likely route."""
    parts = passage.parts
    driven_m = np.append(0.0, np.cumsum(match.driven_m * match.on_road))
    begin_m, end_m = (np.interp(parts.begin_m + m, match.along_m, driven_m) for m in (0.0, parts.length_m))
    lengths_m: Floats = np.maximum(end_m - begin_m, 1e-6)
    return lengths_m


def energy_stretches(trip: Trip, passage: Passage, meters: list[Meter], motion: Motion) -> Ints:
    piece, duration_s = passage.parts.piece.copy(), passage.duration_s
    if not meters:
        return piece
    may_begin, filling = np.ones(len(piece), dtype=np.bool_), np.zeros(len(piece))
    for index, meter in enumerate(meters):
        own = passage.meter == index
        read_s = _coarse_s(meter.step_s)
        if meter.step_s > _FINE_S and len(meter.rows) < len(trip):
            # A stretch runs from one reading to another, also across a gap or a stop.
            reading = np.searchsorted(trip.time_s[meter.rows], passage.enter_s + duration_s / 2)
            is_same = own & np.append(False, own[:-1] & (reading[1:] == reading[:-1]))
            may_begin &= ~is_same
            piece = np.cumsum((np.diff(piece, prepend=0) > 0) & ~is_same)
            read_s = min(read_s, 1.5 * BREAK_S)
        filling[own] = duration_s[own] / max(
            read_s, _coarse_s(meter.rounding_s), _coarse_s(motion.resolution_s)
        )
    return _stretches(piece, may_begin, passage.parts.length_m, filling)


def time_totals(
    passage: Passage, driven_m: Floats, energy_stretch: Ints, motion: Motion
) -> tuple[Ints, TimeTotals]:
    parts, duration_s = passage.parts, passage.duration_s
    piece, filling = energy_stretch + parts.piece, duration_s / _coarse_s(motion.resolution_s)
    stretch = _stretches(piece, np.ones(len(piece), dtype=np.bool_), parts.length_m, filling)
    scale = np.bincount(stretch, parts.length_m) / np.bincount(stretch, driven_m)
    return stretch, TimeTotals(np.bincount(stretch, duration_s) * scale)


def energy_totals(
    trip: Trip,
    passage: Passage,
    meters: list[Meter],
    stretch: Ints,
    driven_m: Floats,
    stored_wh: Floats,
    rise_wh: Floats,
) -> EnergyTotals:
    """`stored_wh` is what went into speed and height, per sample. `rise_wh` is put back per part."""
    totals = EnergyTotals(*np.full((4, stretch[-1] + 1), np.nan))
    length_m, duration_s = (
        np.bincount(stretch, passage.parts.length_m),
        np.bincount(stretch, passage.duration_s),
    )
    scale = length_m / np.bincount(stretch, driven_m)
    stretch_meter = np.full(len(length_m), NO_METER)
    stretch_meter[stretch] = passage.meter

    def summed(running: Floats) -> Floats:
        enter, leave = (np.interp(at_s, trip.time_s, running) for at_s in (passage.enter_s, passage.leave_s))
        return np.bincount(stretch, leave - enter).astype(np.float64)

    for index, meter in enumerate(meters):
        if not (own := stretch_meter == index).any():
            continue
        used_wh, stored = summed(meter.used_wh), summed(meter.shared_out(stored_wh))
        border_wh = _PLACE_SD_M * (used_wh - stored)[own].sum() / length_m[own].sum()
        # What a sparse meter's total holds besides these parts has been taken off by a rule of thumb.
        unseen = 1 - summed(meter.progress)[own].sum() / np.diff(meter.progress)[~meter.is_broken].sum()
        guessed = np.maximum(unseen * (meter.step_s > BREAK_S), np.abs(1 - 1 / scale) * trip.is_summary)
        sampling_wh2 = meter.rounding_wh**2 / 6 + meter.drift_wh2_per_s * duration_s + 2 * border_wh**2
        sd_wh = np.sqrt(sampling_wh2 + (_GUESS_SD_SHARE * guessed * used_wh) ** 2) * scale
        rest_wh, nothing = np.bincount(stretch, rise_wh) - stored * scale, np.zeros(len(scale))
        columns = (
            (rest_wh, used_wh * scale / meter.wh_per_percent, nothing, sd_wh / meter.wh_per_percent)
            if meter.wh_per_percent
            else (rest_wh + used_wh * scale, nothing, sd_wh, nothing)
        )
        for total, column in zip(totals, columns, strict=True):
            total[own] = column[own]
    return totals

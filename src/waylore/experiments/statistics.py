"""Intervals and tests over an experiment's runs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, stdtr, stdtrit

from waylore.arrays import Floats

SIGNIFICANCE = 0.05


def margin(samples: Floats) -> Floats:
    """Half the width of Student's 95% interval for the mean along the first axis; NaN for one sample."""
    count = len(samples)
    if count < 2:
        return np.full(samples.shape[1:], np.nan)
    half_width: Floats = stdtrit(count - 1, 0.975) * samples.std(axis=0, ddof=1) / math.sqrt(count)
    return half_width


class Gap(NamedTuple):
    """By how much a policy's regret exceeds the winner's, run by run."""

    mean: float
    half_width: float
    p_value: float
    """Of the two-sided paired t-test. NaN for a single run, and for the winner."""
    runs_behind: int
    runs_ahead: int
    n_runs: int
    is_winner: bool

    @property
    def is_beyond_chance(self) -> bool:
        return self.p_value < SIGNIFICANCE

    @property
    def is_usually_behind(self) -> bool:
        """By the two-sided sign test, which a few huge runs cannot blunt."""
        count = self.runs_behind + self.runs_ahead
        return bool(count and 2 * bdtr(self.runs_ahead, count, 0.5) < SIGNIFICANCE)


def gaps_to_winner(finals: Sequence[Floats]) -> list[Gap]:
    """The winner has the least mean. Its lead must pass against every rival, so no correction is due."""
    winner = int(np.argmin([final.mean() for final in finals]))
    return [_gap(final, finals[winner], index == winner) for index, final in enumerate(finals)]


def _gap(final: Floats, least: Floats, is_winner: bool) -> Gap:
    count = min(len(final), len(least))
    differences = final[:count] - least[:count]
    differences[np.abs(differences) <= 1e-9 * np.abs(least[:count])] = 0.0
    mean, p_value = float(differences.mean()), math.nan
    if count > 1 and not is_winner:
        error = float(differences.std(ddof=1)) / math.sqrt(count)
        p_value = float(2 * stdtr(count - 1, -abs(mean) / error)) if error else float(mean == 0)
    behind, ahead = int((differences > 0).sum()), int((differences < 0).sum())
    return Gap(mean, float(margin(differences)), p_value, behind, ahead, count, is_winner)

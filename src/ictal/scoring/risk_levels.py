"""The measures of Rajaguru and Prabhakar (2016), for classes that are ordered levels of risk.

They are not the usual ones, so they have names of their own: the paper's "sensitivity" is lowered by false
alarms and its "specificity" by misses, and its "time delay" is a formula, not a measured latency.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, slots=True, kw_only=True)
class RiskScores:
    """The shares of one record's decisions that are right (PC), too low (MC) and too high (FA).

    Every measure is a fraction unless it has a unit, and is NaN where its denominator is zero. Average the
    records' measures, not their shares.
    """

    perfect: float
    missed: float
    false_alarm: float

    @classmethod
    def count(cls, true_levels: ArrayLike, predicted_levels: ArrayLike) -> Self:
        """Compare decisions, in which a higher number is a higher risk."""
        true, predicted = np.asarray(true_levels), np.asarray(predicted_levels)
        perfect, missed, false_alarm = (
            _share(int(found.sum()), true.size)
            for found in (predicted == true, predicted < true, predicted > true)
        )
        return cls(perfect=perfect, missed=missed, false_alarm=false_alarm)

    @property
    def performance_index(self) -> float:
        return _share(self.perfect - self.missed - self.false_alarm, self.perfect)

    @property
    def risk_sensitivity(self) -> float:
        return _share(self.perfect, self.perfect + self.false_alarm)

    @property
    def risk_specificity(self) -> float:
        return _share(self.perfect, self.perfect + self.missed)

    @property
    def risk_accuracy(self) -> float:
        return (self.risk_sensitivity + self.risk_specificity) / 2

    @property
    def time_delay_s(self) -> float:
        return 2 * self.perfect + 6 * self.missed

    @property
    def quality_value(self) -> float:
        """25 when every decision is right. It rises again once false alarms pass 0.4."""
        return _share(10, (self.false_alarm + 0.2) * self.time_delay_s)


def _share(part: float, whole: float) -> float:
    return part / whole if whole else math.nan

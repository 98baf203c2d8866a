"""Simulated EEG of any length, montage and rate, computed as it is read."""

import math
import numbers
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ictal.errors import OptionError
from ictal.events.event import Event, of_kind
from ictal.recordings.channel_names import ecg_index
from ictal.recordings.recording import Channel, Recording
from ictal.simulation import seizures, transients, waves
from ictal.simulation.head import EPOCH_S, Head, Stage, draw_person, draw_stages
from ictal.simulation.waves import Samples, Transient, plateau

_ROWS = ("Fp1 Fp2", "F7 F3 Fz F4 F8", "T7 C3 Cz C4 T8", "P7 P3 Pz P4 P8", "O1 O2")
TEN_TWENTY = tuple(label for row in _ROWS for label in row.split())

_LOWEST_RATE_HZ = 32
_AMPLIFIER_RANGE_UV = 3000
_CROSS_FADE_S = 2
_LEVEL_STEP_S = 0.25
_AROUSAL_CHANCE = {"N1": 0.15, "N2": 0.1, "N3": 0.04, "R": 0.08}

# Each part has its own random stream, so that a change to one leaves the others as they were.
_PERSON, _NIGHT, _SOURCES, _LEVELS, _AROUSAL, _RHYTHM, _SLEEP, _ARTEFACT, _ONSETS, _SEIZURE = range(10)


def simulate(
    duration_s: float = 600,
    *,
    seed: int = 0,
    rate_hz: float = 256,
    labels: Sequence[str] = TEN_TWENTY,
    seizures: int | Sequence[Event] = 2,
    sleep: bool = True,
    artefacts: bool = True,
    start: datetime | None = None,
) -> SimulatedRecording:
    """Simulate one person's EEG. It serves demonstrations and tests, and proves nothing about real EEG.

    Parameters
    ----------
    duration_s : float
        Any length: samples are computed when they are read, and are the same however they are cut.
    seed : int
        Chooses the person (amplitudes, frequencies, type of epilepsy) and all that happens.
    rate_hz : float
    labels : sequence of str
        Scalp electrodes, pairs such as F7-T7, ECG, or any other names, which get made-up places.
    seizures : int or sequence of Event
        How many to spread over the recording, or the seizures themselves. The label "focal",
        "generalised" or "subtle" sets one's type.
    sleep : bool
        Go through sleep cycles, with their arousals. Otherwise stay awake.
    artefacts : bool
        Add blinks, eye movements, chewing, muscle, movement, electrode pops and mains hum.
    start : datetime, optional

    Returns
    -------
    SimulatedRecording
        A recording with the true `events`, and the sleep `stages`.
    """
    if not 1 <= duration_s < math.inf:
        raise OptionError(f"duration_s must be finite and at least 1, got {duration_s}.")
    if not _LOWEST_RATE_HZ <= rate_hz < math.inf:
        raise OptionError(f"rate_hz must be finite and at least {_LOWEST_RATE_HZ}, got {rate_hz}.")
    if seed < 0:
        raise OptionError(f"seed must not be negative, got {seed}.")
    names = [labels] if isinstance(labels, str) else labels
    channels = [Channel(label, float(rate_hz), "uV") for label in names]
    return SimulatedRecording(
        channels, round(duration_s * rate_hz) / rate_hz, seed, seizures, sleep, artefacts, start
    )


class SimulatedRecording(Recording):
    """What `simulate` returns.

    Attributes
    ----------
    events : tuple of Event
        The seizures that were put in.
    stages : tuple of {"W", "N1", "N2", "N3", "R"}
        The stage of sleep in each 30 s.
    """

    def __init__(
        self,
        channels: Sequence[Channel],
        duration_s: float,
        seed: int,
        wanted: int | Sequence[Event],
        sleeps: bool,
        has_artefacts: bool,
        start: datetime | None,
    ) -> None:
        super().__init__(name=f"simulation {seed}", channels=channels, spans=[(0.0, duration_s)], start=start)
        self._seed, self._has_artefacts = seed, has_artefacts
        self._rate_hz = channels[0].rate_hz
        self._head = Head(self.labels)
        self._ecg = ecg_index(self.labels)
        self._person = draw_person(self._rng(_PERSON), self._head)
        self._epoch_samples = round(EPOCH_S * self._rate_hz)
        n_epochs = math.ceil(self.count_samples(self._rate_hz) / self._epoch_samples)
        awake: tuple[Stage, ...] = ("W",)
        self.stages = draw_stages(self._rng(_NIGHT), n_epochs) if sleeps else awake * n_epochs
        if isinstance(wanted, int | numbers.Integral):
            wanted = seizures.place_seizures(self._rng(_ONSETS), self._person, int(wanted), duration_s)
        self.events = tuple(sorted(wanted, key=lambda event: event.onset_s))
        if late := [event.end_s for event in self.events if event.end_s > duration_s + 1 / self._rate_hz]:
            raise OptionError(f"A seizure ends at {late[0]:g} s, after the recording's {duration_s:g} s.")
        self._seizures = of_kind(self.events, "seizure")
        self._seizure_spans_s = np.reshape([(one.onset_s, one.end_s) for one in self._seizures], (-1, 2))

        n_fading = round(_CROSS_FADE_S * self._rate_hz)
        rise = np.sin(np.pi / 2 * (np.arange(n_fading) + 0.5) / n_fading)
        # The squares of the two fades add to 1, so independent stretches of noise join at constant power.
        self._fades = np.concatenate([rise, np.ones(self._epoch_samples - n_fading), rise[::-1]])
        rng = self._rng(_SOURCES)
        self._rhythms = waves.Rhythms(rng, self._person, self._head, len(self._fades), self._rate_hz)
        self._mains_pickup = rng.lognormal(0, 0.6, (len(self._head.places), 1)).astype(np.float32)
        self._start_caches()

    def _start_caches(self) -> None:
        # Enough for two threads that each read onwards, in steps however small.
        self._contribution = lru_cache(maxsize=4)(self._draw_contribution)
        self._epoch = lru_cache(maxsize=3)(self._draw_epoch)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_contribution", "_epoch")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_caches()

    def _rng(self, use: int, index: int = 0, part: int = 0) -> Generator:
        # The epochs before the first have negative indices.
        return np.random.default_rng([use, index % 2**32, part, self._seed])

    def _fill(self, signal_uv: NDArray[np.float32], indices: Sequence[int], start: int) -> None:
        stop, length = start + signal_uv.shape[1], self._epoch_samples
        for epoch in range(start // length, (stop - 1) // length + 1):
            first, last = max(start, epoch * length), min(stop, (epoch + 1) * length)
            piece = self._epoch(epoch)[:, first - epoch * length : last - epoch * length]
            signal_uv[:, first - start : last - start] = piece[list(indices)]

    def _draw_epoch(self, epoch: int) -> NDArray[np.float32]:
        """Return every channel for 30 s. Whole epochs make a sample independent of what is read with it."""
        length = self._epoch_samples
        time_s = (epoch * length + np.arange(length)) / self._rate_hz
        spilt_uv = self._contribution(epoch - 1)[:, length:]
        electrodes_uv = self._contribution(epoch)[:, :length].copy()
        electrodes_uv[:, : spilt_uv.shape[1]] += spilt_uv
        for index, event in self._seizures_near(time_s):
            draw = seizures.DISCHARGES[seizures.type_of(event, self._person)]
            rng = self._rng(_SEIZURE, index)
            field, waves_uv = draw(rng, self._person, self._head, time_s - event.onset_s, event.duration_s)
            electrodes_uv += field @ waves_uv
        if self._has_artefacts and self._person.mains_hz < self._rate_hz / 2:
            electrodes_uv += self._mains_pickup * transients.mains(self._person, time_s)
        signal_uv: NDArray[np.float32] = self._head.wiring @ electrodes_uv
        if self._ecg is not None:
            signal_uv[self._ecg] = transients.heartbeat(self._person, time_s)
        return signal_uv.clip(-_AMPLIFIER_RANGE_UV, _AMPLIFIER_RANGE_UV, out=signal_uv)

    def _seizures_near(self, time_s: Samples) -> Iterator[tuple[int, Event]]:
        onsets_s, ends_s = self._seizure_spans_s.T
        for index in np.flatnonzero((onsets_s <= time_s[-1]) & (ends_s + seizures.POST_ICTAL_S > time_s[0])):
            yield int(index), self._seizures[index]

    def _draw_contribution(self, epoch: int) -> NDArray[np.float32]:
        """Return the electrodes' signal from whatever starts in an epoch. It can run into the next epoch."""
        time_s = (epoch * self._epoch_samples + np.arange(len(self._fades))) / self._rate_hz
        steps_s = np.arange(time_s[0], time_s[-1] + _LEVEL_STEP_S, _LEVEL_STEP_S)
        levels, calm = self._levels(epoch, steps_s)
        ongoing_uv = self._rhythms.draw(
            [self._rng(_RHYTHM, epoch, part) for part in range(len(levels))],
            [(np.interp(time_s, steps_s, level) * self._fades).astype(np.float32) for level in levels],
        )
        brief = [(round(onset_s * self._rate_hz), one) for onset_s, one in self._transients(epoch, calm)]
        n_samples = max([len(time_s), *(first + one.waves_uv.shape[1] for first, one in brief)])
        total_uv = np.zeros((len(ongoing_uv), n_samples), dtype=np.float32)
        total_uv[:, : len(time_s)] = ongoing_uv
        for first, (field, waves_uv) in brief:
            added_uv = np.dot(field.astype(np.float32), waves_uv.astype(np.float32))
            total_uv[:, first : first + waves_uv.shape[1]] += added_uv
        return total_uv

    def _stage(self, epoch: int) -> Stage:
        return self.stages[max(epoch, 0)]

    def _arousal(self, epoch: int) -> tuple[float, float] | None:
        """Return the onset within its epoch, and the length, of an arousal that starts there."""
        rng = self._rng(_AROUSAL, epoch)
        if rng.random() >= _AROUSAL_CHANCE.get(self._stage(epoch), 0):
            return None
        return rng.uniform(0, EPOCH_S), rng.uniform(4, 16)

    def _levels(self, epoch: int, steps_s: Samples) -> tuple[Samples, Samples]:
        """Return each rhythm's level at these times, and how undisturbed the stage is, from 0 to 1."""
        levels = waves.stage_levels(self.stages, epoch * EPOCH_S + steps_s - steps_s[0])
        disturbances = []
        for earlier in (1, 0):
            if arousal := self._arousal(epoch - earlier):
                age_s = steps_s - steps_s[0] + earlier * EPOCH_S - arousal[0]
                disturbances.append((plateau(age_s, 0, arousal[1], 0.5, 3), waves.AROUSED_LEVELS))
        for _, event in self._seizures_near(steps_s):
            age_s, length_s = steps_s - event.onset_s, event.duration_s
            if (kind := seizures.type_of(event, self._person)) != seizures.SUBTLE:
                disturbances.append((seizures.post_ictal_weight(age_s, length_s), waves.POST_ICTAL_LEVELS))
            if kind == seizures.FOCAL:
                disturbances.append((plateau(age_s, 0, length_s, length_s / 2, 1), waves.ICTAL_LEVELS))
        calm = np.ones_like(steps_s)
        for weight, target in disturbances:
            levels += weight * (np.array(target)[:, None] - levels)
            calm *= 1 - weight
        return levels * waves.fluctuation(self._rng(_LEVELS), steps_s, self._has_artefacts), calm

    def _transients(self, epoch: int, calm: Samples) -> Iterator[tuple[float, Transient]]:
        """Yield the brief waves and artefacts that start in an epoch, with their onsets within it."""
        stage, setting = self._stage(epoch), (self._person, self._head, self._rate_hz)
        arousal = self._arousal(epoch)
        rng = self._rng(_SLEEP, epoch)
        for draw, per_minute in transients.SLEEP_WAVES.items():
            for onset_s in rng.uniform(0, EPOCH_S, rng.poisson(per_minute.get(stage, 0) * EPOCH_S / 60)):
                if rng.random() < calm[int(onset_s / _LEVEL_STEP_S)]:
                    yield onset_s, draw(rng, *setting)
        if arousal and stage in ("N2", "N3"):
            yield max(0, arousal[0] - 1), transients.k_complex(rng, *setting)
        if not self._has_artefacts:
            return
        rng = self._rng(_ARTEFACT, epoch)
        for draw, per_minute in transients.ARTEFACTS.items():
            expected = self._person.restlessness * per_minute.get(stage, 0) * EPOCH_S / 60
            for onset_s in rng.uniform(0, EPOCH_S, rng.poisson(expected)):
                yield onset_s, draw(rng, *setting)
        if arousal and rng.random() < 0.7:
            draw = transients.movement if rng.random() < 0.4 else transients.muscle_burst
            yield arousal[0], draw(rng, *setting)

"""Seizures, as functions of the time since their onset, so that any stretch of one can be drawn alone."""

import cmath

import numpy as np
from numpy.random import Generator

from ictal.errors import OptionError
from ictal.events.event import Event
from ictal.simulation.head import Head, Person
from ictal.simulation.waves import Samples, Transient, plateau, wander

FOCAL = "focal"
GENERALISED = "generalised"
SUBTLE = "subtle"
POST_ICTAL_S = 90

_SHORTEST_SLOT_S = 4


def place_seizures(rng: Generator, person: Person, n_seizures: int, duration_s: float) -> tuple[Event, ...]:
    """Return one seizure in each of `n_seizures` equal parts of a recording, with background before it."""
    if n_seizures < 0 or n_seizures * _SHORTEST_SLOT_S > duration_s:
        raise OptionError(
            f"seizures must be from 0 to {int(duration_s // _SHORTEST_SLOT_S)} in {duration_s:g} s, "
            f"got {n_seizures}."
        )
    events, label = [], GENERALISED if person.generalised else FOCAL
    for slot in range(n_seizures):
        slot_s = duration_s / n_seizures
        length_s = rng.uniform(14, 30) if person.generalised else rng.uniform(30, 90)
        onset_s = float(round((slot + rng.uniform(0.35, 0.6)) * slot_s))
        events.append(Event(onset_s=onset_s, duration_s=float(int(min(length_s, 0.3 * slot_s))), label=label))
    return tuple(events)


def type_of(event: Event, person: Person) -> str:
    """Tell a seizure's type from its label, or else from the person's epilepsy."""
    if event.label in DISCHARGES:
        return event.label
    return GENERALISED if person.generalised else FOCAL


def post_ictal_weight(age_s: Samples, duration_s: float) -> Samples:
    """Return the depth of post-ictal suppression, from 0 to 1. It lasts longer after a longer seizure."""
    lasting_s = min(POST_ICTAL_S, 1.5 * duration_s)
    return plateau(age_s, 0, duration_s + lasting_s, duration_s / 3, lasting_s)


def _falling_cycles(age_s: Samples, duration_s: float, first_hz: float, last_hz: float) -> Samples:
    """Return the cycles completed by a rhythm that slows by the same factor each second."""
    decay = np.log(first_hz / last_hz) / duration_s
    return np.asarray(first_hz * -np.expm1(-decay * age_s) / decay)


def _spikes(phase: Samples, sharpness: Samples | float) -> Samples:
    """Return a peak of height 1 in each cycle, less its mean."""
    return np.asarray(np.exp(sharpness * (np.cos(phase) - 1)) - 1 / np.sqrt(2 * np.pi * sharpness))


def focal_seizure(rng: Generator, person: Person, head: Head, age_s: Samples, duration_s: float) -> Transient:
    """Return a rhythm that slows, grows, sharpens and spreads, and the slow waves that it leaves behind."""
    first_hz = rng.uniform(5, 9) if rng.random() < 0.75 else rng.uniform(10, 15)
    last_hz = rng.uniform(1.8, 3.2)
    height_uv = person.size * rng.uniform(65, 125)
    ictal_s = age_s.clip(0, duration_s)
    progress = ictal_s / duration_s
    cycles = _falling_cycles(ictal_s, duration_s, first_hz, last_hz) + 0.22 * wander(rng, age_s, 0.05, 0.7)
    hz = first_hz * (last_hz / first_hz) ** progress
    sharpness = 1 + (1 / (2 * np.pi * hz * rng.uniform(0.014, 0.03))) ** 2
    spikiness = rng.uniform(0.4, 1.2) * (0.4 + progress)
    growth = 0.45 + 0.55 * np.minimum(1, progress / 0.4)

    # The seizure reaches its neighbours, then the rest of its side, and sometimes the other side.
    inwards = cmath.phase(-person.focus)
    steps = ((0.5, 1.2), (0.5, -1.2), (0.95, 0.7), (0.95, -0.7))
    centres = [person.focus + cmath.rect(step, inwards + turn + rng.normal(0, 0.3)) for step, turn in steps]
    centres = [person.focus, *centres, -person.focus.conjugate()]
    arrivals = np.array([0, 0.08, 0.12, 0.2, 0.25, 0.4]) * rng.uniform(0.5, 1.4)
    shares = np.array([1, 0.7, 0.7, 0.55, 0.55, 0.6]) * rng.uniform([1, 0.7, 0.7, 0.3, 0.3, 0], 1)
    aftermath = post_ictal_weight(age_s, duration_s)
    waves = []
    for arrival, share in zip(arrivals, shares, strict=True):
        lag = rng.uniform(0, 0.4) + 0.05 * wander(rng, age_s, 0.3, 2.5)
        phase = 2 * np.pi * (cycles - lag)
        spikes = spikiness * _spikes(phase + 1.2, sharpness) * np.exp(0.25 * wander(rng, age_s, 0.3, 3))
        wave = 0.7 * np.sin(phase) + 0.15 * np.sin(2 * phase + 1) - spikes + 0.14 * wander(rng, age_s, 3, 22)
        rise_s = min(1.5, duration_s / 5) + arrival * duration_s / 2
        envelope = plateau(age_s, arrival * duration_s, duration_s, rise_s, min(1, duration_s / 5))
        envelope *= growth * np.exp(0.18 * wander(rng, age_s, 0.05, 0.8))
        waves.append(share * (envelope * wave + 0.2 * aftermath * wander(rng, age_s, 0.6, 2.8)))
    return Transient(head.field(centres, 0.36), height_uv * np.array(waves))


def spike_and_wave(
    rng: Generator, person: Person, head: Head, age_s: Samples, duration_s: float
) -> Transient:
    """Return generalised spikes and waves near 3 Hz, largest at the front, that start and stop at once."""
    first_hz, last_hz = rng.uniform(3.2, 4), rng.uniform(2.4, 2.9)
    cycles = _falling_cycles(age_s.clip(0, duration_s), duration_s, first_hz, last_hz)
    cycles += 0.06 * wander(rng, age_s, 0.1, 1)
    height_uv = np.sqrt(person.size) * rng.uniform(200, 300)
    envelope = plateau(age_s, 0, duration_s, min(0.4, duration_s / 4), min(0.8, duration_s / 4))
    fading = 1 - 0.5 * (age_s / duration_s).clip(0, 1)
    sharpness = rng.uniform(14, 28)
    centres = (-0.4 + 0.5j, 0.4 + 0.5j, -0.75 - 0.2j, 0.75 - 0.2j, -0.55j)
    waves = []
    for share, lag in ((1, 0), (1, 0.01), (0.55, 0.1), (0.55, 0.11), (0.5, 0.18)):
        phase = 2 * np.pi * (cycles - lag)
        spikes = fading * _spikes(phase, sharpness) * np.exp(0.2 * wander(rng, age_s, 0.3, 3))
        wave = 0.35 * _spikes(phase - 0.8, 6) - 1.1 * spikes - 1.15 * _spikes(phase - 3.1, 1.6)
        waves.append(share * wave * np.exp(0.12 * wander(rng, age_s, 0.1, 1.2)))
    return Transient(head.field(centres, 0.42), height_uv * envelope * np.array(waves))


def low_voltage_fast(
    rng: Generator, person: Person, head: Head, age_s: Samples, duration_s: float
) -> Transient:
    """Return a small, fast rhythm that stays at the focus, and is much the same in each of the seizures."""
    first_hz = 1.4 * person.spindle_hz * rng.uniform(0.97, 1.03)
    cycles = _falling_cycles(age_s.clip(0, duration_s), duration_s, first_hz, 0.85 * first_hz)
    wave = np.sin(2 * np.pi * (cycles + 0.3 * wander(rng, age_s, 0.3, 2)))
    envelope = plateau(age_s, 0, duration_s, min(2, duration_s / 4), min(1, duration_s / 4))
    envelope *= np.exp(0.25 * wander(rng, age_s, 0.1, 1))
    height_uv = person.size * rng.uniform(9, 11)
    return Transient(head.field([person.focus], 0.36), height_uv * (envelope * wave)[None])


DISCHARGES = {FOCAL: focal_seizure, GENERALISED: spike_and_wave, SUBTLE: low_voltage_fast}

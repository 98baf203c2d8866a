"""The brief waves of drowsiness and sleep, which detectors mistake for seizures. None lasts over 10 s."""

import numpy as np
from numpy.random import Generator

from ictal.simulation.head import Head
from ictal.simulation.person import Person
from ictal.simulation.waves import Transient, bump, clock, noise_burst, peak, plateau


def _near(rng: Generator, place: complex) -> complex:
    return place + complex(*rng.normal(0, 0.1, 2))


def spindle(rng: Generator, person: Person, head: Head, rate_hz: float) -> Transient:
    """Return a fast spindle over the centre, or a slower one over the front."""
    duration_s = rng.uniform(0.9, 2.6)
    time_s = clock(duration_s, rate_hz)
    frontal = rng.random() < 0.35
    hz = person.spindle_hz - 1.6 * frontal + rng.normal(0, 0.3)
    cycles = hz * time_s - 0.2 * time_s**2 + rng.uniform(0, 0.25, (2, 1))
    envelope_uv = person.size * rng.uniform(13, 32) * np.sin(np.pi * time_s / duration_s) ** 2
    centres = [_near(rng, side + (0.5j if frontal else -0.1j)) for side in (-0.3, 0.3)]
    return Transient(head.field(centres, 0.42), envelope_uv * np.sin(2 * np.pi * cycles))


def k_complex(rng: Generator, person: Person, head: Head, rate_hz: float) -> Transient:
    """Return a sharp negative wave and a slower positive one, largest at Fz."""
    time_s = clock(2.6, rate_hz) / rng.uniform(0.7, 1.05)
    wave = 0.2 * bump(time_s, 0.3, 0.07) - bump(time_s, 0.62, 0.12) + 0.55 * bump(time_s, 1.1, 0.25)
    height_uv = person.slow_wave_uv * rng.uniform(2.5, 4.5)
    return Transient(head.field(_near(rng, 0.4j), 0.7), height_uv * wave[None])


def vertex_waves(rng: Generator, person: Person, head: Head, rate_hz: float) -> Transient:
    """Return a sharp wave at Cz, or a short run of them as children have."""
    peaks_s = np.cumsum(rng.uniform(0.4, 0.9, min(rng.geometric(0.6), 6)))
    time_s = clock(peaks_s[-1] + 0.6, rate_hz)
    wave = np.zeros_like(time_s)
    for peak_s in peaks_s:
        shape = 0.4 * bump(time_s, peak_s + 0.14, 0.08) - bump(time_s, peak_s, rng.uniform(0.03, 0.055))
        wave += rng.uniform(40, 90) * shape
    return Transient(head.field(_near(rng, 0j), 0.42), person.size * wave[None])


def theta_burst(rng: Generator, person: Person, head: Head, rate_hz: float) -> Transient:
    """Return a run of drowsy theta, widespread or temporal. Unlike a seizure, it does not evolve."""
    duration_s = rng.uniform(1.5, 7)
    time_s = clock(duration_s, rate_hz)
    waves = noise_burst(rng, peak(person.theta_hz - rng.uniform(0, 1.2), 0.35), 2, len(time_s), rate_hz)
    centres = (-0.3 + 0.2j, 0.3 + 0.2j) if rng.random() < 0.7 else (-0.95, 0.95)
    envelope_uv = person.size * rng.uniform(10, 24) * plateau(time_s, 0, duration_s, 0.7, 0.7)
    return Transient(head.field(centres, 0.55), envelope_uv * (0.8 * waves[0] + 0.5 * waves))


def sawtooth_waves(rng: Generator, person: Person, head: Head, rate_hz: float) -> Transient:
    """Return the notched 2 to 4 Hz waves of REM sleep."""
    duration_s = rng.uniform(1.5, 4)
    time_s = clock(duration_s, rate_hz)
    phase = 2 * np.pi * rng.uniform(2, 4) * time_s
    wave = np.sin(phase) + np.sin(2 * phase) / 2.5 + np.sin(3 * phase) / 5
    envelope_uv = person.size * rng.uniform(12, 28) * plateau(time_s, 0, duration_s, 0.6, 0.6)
    return Transient(head.field(_near(rng, 0.2j), 0.55), (envelope_uv * wave)[None])


# How many come in a minute of each stage.
SLEEP_WAVES = {
    spindle: {"N2": 5.0, "N3": 1.5},
    k_complex: {"N2": 1.8, "N3": 2.0},
    vertex_waves: {"N1": 2.0, "N2": 1.0},
    theta_burst: {"N1": 1.5, "R": 0.3},
    sawtooth_waves: {"R": 1.2},
}

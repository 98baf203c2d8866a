"""Sleep waves and artefacts, which detectors mistake for seizures.

A sleep wave lasts at most 10 s and an artefact 25 s, so each ends within the epoch after its own.
"""

import numpy as np
from numpy.random import Generator

from ictal.simulation.head import Head, Person
from ictal.simulation.waves import (
    MUSCLES,
    Samples,
    Transient,
    bump,
    clock,
    muscle_spectrum,
    noise_burst,
    peak,
    plateau,
)

_EYES = (-0.35 + 1.15j, 0.35 + 1.15j)
_BESIDE_EYES = (-0.85 + 0.8j, 0.85 + 0.8j)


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


# How many there are in a minute of each sleep stage.
SLEEP_WAVES = {
    spindle: {"N2": 5.0, "N3": 1.5},
    k_complex: {"N2": 1.8, "N3": 2.0},
    vertex_waves: {"N1": 2.0, "N2": 1.0},
    theta_burst: {"N1": 1.5, "R": 0.3},
    sawtooth_waves: {"R": 1.2},
}


def blinks(rng: Generator, person: Person, head: Head, rate_hz: float) -> Transient:
    """Return one blink, or now and then a run of them."""
    return blink_run(rng, head, rate_hz, int(rng.integers(4, 20)) if rng.random() < 0.05 else 1)


def blink_run(rng: Generator, head: Head, rate_hz: float, n_blinks: int) -> Transient:
    """Return blinks at a steady pace, which look like a frontal rhythm."""
    starts_s = np.cumsum(rng.uniform(0.3, 0.8) * rng.uniform(0.75, 1.25, n_blinks))
    time_s = clock(starts_s[-1] + 2, rate_hz)
    wave = np.zeros_like(time_s)
    for start_s in starts_s:
        # The lid closes faster than it opens, and the amplifier's high-pass adds an undershoot.
        age = ((time_s - float(start_s)) / rng.uniform(0.035, 0.055)).clip(0, 60)
        wave += rng.uniform(0.7, 1.2) * (age**3 * np.exp(3 - age) / 27 - 0.12 * bump(age, 11, 3.5))
    field = head.field(_EYES, 0.38).sum(axis=1, keepdims=True)
    return Transient(field, rng.uniform(100, 240) * wave[None])


def eye_movements(rng: Generator, person: Person, head: Head, rate_hz: float) -> Transient:
    """Return a few glances to the side: steps of opposite sign at F7 and F8."""
    starts_s = np.cumsum(rng.uniform(0.25, 1.2, rng.integers(1, 7)))
    time_s = clock(starts_s[-1] + 3, rate_hz)
    wave = np.zeros_like(time_s)
    for start_s, sign in zip(starts_s, np.resize(rng.permutation([-1, 1]), len(starts_s)), strict=True):
        age_s = (time_s - start_s).clip(0, None)
        wave += sign * rng.uniform(30, 90) * (np.exp(-age_s / 0.5) - np.exp(-age_s / 0.03))
    return Transient(np.diff(head.field(_BESIDE_EYES, 0.4)), wave[None])


def rolling_eyes(rng: Generator, person: Person, head: Head, rate_hz: float) -> Transient:
    """Return the slow eye movements of drowsiness."""
    duration_s = rng.uniform(5, 14)
    time_s = clock(duration_s, rate_hz)
    wave = np.sin(2 * np.pi * rng.uniform(0.2, 0.45) * time_s) * plateau(time_s, 0, duration_s, 2, 2)
    return Transient(np.diff(head.field(_BESIDE_EYES, 0.4)), rng.uniform(25, 60) * wave[None])


def muscle_burst(rng: Generator, person: Person, head: Head, rate_hz: float) -> Transient:
    """Return a frown or a clenched jaw."""
    duration_s = min(20, rng.lognormal(0.6, 0.9))
    time_s = clock(duration_s, rate_hz)
    effort = np.exp(0.35 * noise_burst(rng, peak(0.3, 0.6), 1, len(time_s), rate_hz))
    waves = noise_burst(rng, muscle_spectrum, len(MUSCLES), len(time_s), rate_hz)
    field = head.field(MUSCLES, 0.35) * rng.lognormal(0, 0.6, len(MUSCLES)) * rng.lognormal(3.1, 0.6)
    return Transient(field, waves * effort * plateau(time_s, 0, duration_s, 0.1, duration_s / 3))


def chewing(rng: Generator, person: Person, head: Head, rate_hz: float) -> Transient:
    """Return rhythmic bursts of both temporal muscles, on the slow waves of the jaw and tongue."""
    duration_s = rng.uniform(6, 25)
    time_s = clock(duration_s, rate_hz)
    drift, effort = noise_burst(rng, peak(0.15, 0.15), 2, len(time_s), rate_hz)
    phase = 2 * np.pi * rng.uniform(1.1, 1.9) * time_s + 0.6 * drift
    bites = np.exp(rng.uniform(2, 4) * (np.cos(phase) - 1) + 0.2 * effort)
    strength_uv = rng.uniform(50, 220, (2, 1))
    muscles = strength_uv * bites * noise_burst(rng, muscle_spectrum, 2, len(time_s), rate_hz)
    jaw = rng.uniform(10, 45) * np.sin(phase + rng.uniform(0, 2, (2, 1)))
    return Transient(head.field(MUSCLES[:2], 0.42), (muscles + jaw) * plateau(time_s, 0, duration_s, 1, 1))


def movement(rng: Generator, person: Person, head: Head, rate_hz: float) -> Transient:
    """Return large irregular swings that differ from one electrode to the next, with muscle."""
    duration_s = rng.uniform(1.5, 10)
    time_s = clock(duration_s, rate_hz)
    swings = noise_burst(rng, peak(rng.uniform(0.4, 1.5), rng.uniform(0.5, 1.4)), 4, len(time_s), rate_hz)
    muscles = noise_burst(rng, muscle_spectrum, len(MUSCLES), len(time_s), rate_hz)
    tugs = rng.uniform(8, 45) * rng.standard_t(3, (len(head.places), 4)).clip(-6, 6)
    field = np.hstack([tugs, rng.uniform(10, 50) * head.field(MUSCLES, 0.5)])
    return Transient(field, np.vstack([swings, muscles]) * plateau(time_s, 0, duration_s, 0.3, 1))


def electrode_pops(rng: Generator, person: Person, head: Head, rate_hz: float) -> Transient:
    """Return steps that decay, in one electrode alone."""
    starts_s = np.cumsum(rng.uniform(0.2, 1.5, min(rng.geometric(0.4), 10)))
    decay_s = rng.uniform(0.08, 0.5)
    time_s = clock(starts_s[-1] + 7 * decay_s, rate_hz)
    wave = np.zeros_like(time_s)
    for start_s in starts_s:
        wave += rng.uniform(0.5, 1) * (time_s >= start_s) * np.exp(-np.abs(time_s - start_s) / decay_s)
    height_uv = rng.choice((-1, 1)) * rng.uniform(80, 500)
    return Transient(head.own_field(int(rng.integers(len(head.places)))), height_uv * wave[None])


# How many there are in a minute of each sleep stage.
ARTEFACTS = {
    blinks: {"W": 9.0},
    eye_movements: {"W": 2.0, "R": 4.0},
    rolling_eyes: {"N1": 2.0},
    muscle_burst: {"W": 1.2, "N1": 0.2, "N2": 0.05, "R": 0.1},
    chewing: {"W": 0.15},
    movement: {"W": 0.35, "N1": 0.1, "N2": 0.02},
    electrode_pops: dict.fromkeys(("W", "N1", "N2", "N3", "R"), 0.08),
}


def mains(person: Person, time_s: Samples) -> Samples:
    """Return the hum of the mains, in microvolts."""
    cycles = person.mains_hz * time_s
    return np.asarray(person.mains_uv * np.sin(2 * np.pi * (cycles - np.floor(cycles)).astype(np.float32)))


def heartbeat(person: Person, time_s: Samples) -> Samples:
    """Return an ECG in microvolts, whose rate follows the breath."""
    beats = person.pulse_hz * time_s + 0.04 * np.sin(2 * np.pi * 0.25 * time_s)
    age_s = beats % 1 / person.pulse_hz
    heights_uv = (100, -120, 1000, -220, 250)  # The P, Q, R, S and T waves.
    peaks_s, widths_s = (0.08, 0.185, 0.21, 0.235, 0.43), (0.02, 0.008, 0.01, 0.009, 0.04)
    waves = zip(heights_uv, peaks_s, widths_s, strict=True)
    return np.asarray(sum(height_uv * bump(age_s, at_s, width_s) for height_uv, at_s, width_s in waves))

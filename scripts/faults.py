"""What goes wrong in a stay while the EEG is still there: the gain changes, or another rhythm joins it.

Each fault begins after the background has been learnt, which is when it looks most like a seizure.
"""

from collections.abc import Sequence

import numpy as np
from scipy.signal import sawtooth, square

from ictal.features.resampling import resample
from ictal.simulation.head import Head
from ictal.simulation.waves import bump, plateau, wander

# A beat's P, Q, R, S and T waves: time from the R wave, width (both in seconds) and height.
_PQRST = np.array(
    [(-0.18, 0.03, 0.1), (-0.03, 0.01, -0.15), (0, 0.012, 1), (0.035, 0.014, -0.35), (0.25, 0.055, 0.25)]
)
_FINE = 4  # The R wave and a square wave's edges are drawn at this many times the rate, lest they alias.


def gain_changes(pairs: Sequence[str], n_samples: int, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
    """Return factors for the signal, as after a new amplifier setting, fresh gel or a bridge drying out."""
    time_s = np.arange(n_samples) / rate_hz
    log_gain, start_s = np.zeros((len(pairs), n_samples)), rng.uniform(30, 60)
    # A signal that starts low and recovers is a rise too.
    direction = rng.choice([1, -1], p=[0.8, 0.2])
    while start_s < time_s[-1]:
        stop_s = start_s + rng.uniform(30, 120)
        affected = rng.random((len(pairs), 1)) < rng.choice([0.4, 1, 1, 1, 1, 1])
        sizes = rng.uniform(0.5, 1.9) + rng.normal(0, rng.choice([0, 0, 0.15]), affected.shape)
        ramp_s = rng.choice([0.01, rng.uniform(0.5, 8)])
        log_gain += direction * affected * sizes * plateau(time_s, start_s, stop_s, ramp_s, ramp_s)
        start_s = stop_s + rng.uniform(30, 120)
    return np.exp(log_gain)


def heartbeat(pairs: Sequence[str], n_samples: int, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
    """Return an ECG, and at times an artery's pulse under one electrode, in units of the EEG's deviation."""
    head, time_s = Head(pairs), np.arange(_FINE * n_samples) / (_FINE * rate_hz)
    interval_s = 60 / np.exp(rng.uniform(np.log(48), np.log(150)))
    breathing = np.sin(2 * np.pi * rng.uniform(0.15, 0.4) * time_s)
    pace = (
        1
        + rng.uniform(0, 0.1) * breathing
        + rng.uniform(0, 0.06) * wander(rng, time_s[::64], 0.02, 0.5).repeat(64)[: len(time_s)]
    )
    beats = np.cumsum(pace) / (_FINE * rate_hz * interval_s)
    from_beat_s = ((beats + 0.4) % 1 - 0.4) * interval_s
    # Two leads' worth of shapes, as the heart's axis turns during a beat.
    leads = [
        sum(
            height
            * np.exp(rng.normal(0, 0.5))
            * bump(from_beat_s, at_s * interval_s**0.5, width_s * rng.uniform(0.6, 1.6))
            for at_s, width_s, height in _PQRST
        )
        for _ in range(2)
    ]
    pulse = bump(from_beat_s, 0.25 * interval_s, rng.uniform(0.08, 0.16) * interval_s)
    waves = resample([*leads, pulse], _FINE * rate_hz, rate_hz) * (1 + 0.15 * breathing[::_FINE])
    # The heart's field slopes across the head, and each electrode's impedance bends it.
    slope = (head.places * np.exp(2j * np.pi * rng.random())).real
    field = np.c_[
        slope + rng.normal(0, 0.5, len(slope)),
        rng.normal(0, 0.2, len(slope)),
        head.own_field(int(rng.integers(len(slope)))) * rng.choice([0, 0, 0.5]),
    ]
    size = np.exp(rng.uniform(np.log(2), np.log(30)))
    return size * head.wiring @ field @ waves * _switched_on(n_samples, rate_hz, rng)


def machine(pairs: Sequence[str], n_samples: int, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
    """Return the clockwork trace of a pump or a stimulator, in units of the EEG's deviation."""
    head, time_s = Head(pairs), np.arange(_FINE * n_samples) / (_FINE * rate_hz)
    # Between these ranges lie the most regular seizures, which must not be taught as harmless.
    phase = 2 * np.pi * rng.choice([rng.uniform(0.5, 1.5), rng.uniform(8, 30)]) * time_s
    shapes = square(phase, rng.uniform(0.1, 0.5)), sawtooth(phase, rng.random()), np.sin(phase)
    wave = resample(shapes[rng.integers(len(shapes))], _FINE * rate_hz, rate_hz)
    pickup = rng.normal(size=(len(head.places), 1))
    size = np.exp(rng.uniform(0, np.log(12)))
    return size * head.wiring @ pickup * (wave - wave.mean()) * _switched_on(n_samples, rate_hz, rng)


def _switched_on(n_samples: int, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
    time_s = np.arange(n_samples) / rate_hz
    start_s = rng.uniform(0.25, 0.6) * time_s[-1]
    return plateau(time_s, start_s, start_s + rng.uniform(40, 200), rng.uniform(0.1, 4), 1)

"""The ongoing EEG, a 1/f background with rhythms that follow the sleep stage, and the basic waveforms."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ictal.simulation.head import EPOCH_S, Head, Person, Stage

Samples = NDArray[np.floating]
Spectrum = Callable[[Samples], Samples]
"""Gives the relative amplitude at each frequency."""

HIGHEST_HZ = 110

RHYTHMS = ("background", "alpha", "beta", "theta", "delta", "muscle")

# The strength of each of `RHYTHMS`, as a share of the person's own.
STAGE_LEVELS: dict[Stage, tuple[float, ...]] = {
    "W": (1.0, 1.0, 1.0, 0.35, 0.05, 1.0),
    "N1": (1.0, 0.25, 0.9, 1.1, 0.15, 0.4),
    "N2": (1.2, 0.12, 0.5, 1.0, 0.35, 0.2),
    "N3": (1.35, 0.12, 0.3, 1.1, 1.0, 0.15),
    "R": (0.9, 0.25, 0.8, 0.8, 0.1, 0.05),
}
AROUSED_LEVELS = (1.0, 1.1, 1.6, 0.6, 0.12, 3.0)
ICTAL_LEVELS = (1.9, 0.1, 1.5, 2.0, 0.5, 7.0)
POST_ICTAL_LEVELS = (0.75, 0.1, 0.4, 0.6, 0.4, 0.8)

MUSCLES = (-1.05 + 0.2j, 1.05 + 0.2j, -0.45 + 0.95j, 0.45 + 0.95j)
_ALPHA = (-0.35 - 0.85j, 0.35 - 0.85j, -0.7j)
_THETA = (0.25j, -0.7 + 0.1j, 0.7 + 0.1j, -0.5j)
_DELTA = (-0.4 + 0.55j, 0.4 + 0.55j, -0.8 - 0.1j, 0.8 - 0.1j, -0.35 - 0.7j, 0.35 - 0.7j)
_LOBES = (-0.5 + 0.5j, 0.5 + 0.5j, -0.5 - 0.5j, 0.5 - 0.5j)


class Transient(NamedTuple):
    """Something brief: `field @ waves_uv`, of shapes (n_electrodes, n_sources) and (n_sources, n_samples)."""

    field: Samples
    waves_uv: Samples


def peak(centre_hz: float, width_hz: float) -> Spectrum:
    """Return the spectrum of a rhythm. The narrower it is, the more slowly the rhythm waxes and wanes."""
    return lambda hz: (
        1 / (1 + ((hz - centre_hz) / width_hz) ** 2) * (hz > 0) * (hz < centre_hz + 8 * width_hz)
    )


def muscle_spectrum(hz: Samples) -> Samples:
    """Return the spectrum of scalp muscle, which rises from 15 Hz and is broad above 30 Hz."""
    return (hz / 25) ** 2 / (1 + (hz / 25) ** 2) / (1 + (hz / 80) ** 2)


class Noise:
    """Draws noise of one spectrum. Its mean square is 1, less whatever the rate is too low to hold."""

    def __init__(self, spectrum: Spectrum, n_samples: int, rate_hz: float) -> None:
        self._n_samples = n_samples
        hz = np.arange(int(HIGHEST_HZ * n_samples / rate_hz) + 2) * rate_hz / n_samples
        amplitudes = spectrum(hz)
        amplitudes *= n_samples * np.sqrt(3 / np.sum(amplitudes**2))
        self._amplitudes = np.trim_zeros(amplitudes[hz < 0.49 * rate_hz], "b").astype(np.float32)

    def draw(self, rng: Generator, n_sources: int) -> NDArray[np.float32]:
        """Return independent rows. Thousands of uniform coefficients add up to Gaussian samples."""
        parts = rng.random((len(self._amplitudes), n_sources, 2), dtype=np.float32)
        parts -= 0.5
        spectra = np.zeros((n_sources, self._n_samples // 2 + 1), dtype=np.complex64)
        np.multiply(parts.view(np.complex64)[..., 0].T, self._amplitudes, out=spectra[:, : len(parts)])
        return np.asarray(np.fft.irfft(spectra, self._n_samples), dtype=np.float32)


def noise_burst(
    rng: Generator, spectrum: Spectrum, n_sources: int, n_samples: int, rate_hz: float
) -> Samples:
    """Return rows of noise of any length."""
    n_padded = 1 << max(n_samples, int(4 * rate_hz)).bit_length()
    return Noise(spectrum, n_padded, rate_hz).draw(rng, n_sources)[:, :n_samples]


def wander(rng: Generator, time_s: Samples, low_hz: float, high_hz: float) -> Samples:
    """Return irregular motion with a mean square of 1, of which any stretch can be computed alone."""
    hz, phases = rng.uniform(low_hz, high_hz, (8, 1)), rng.uniform(0, 2 * np.pi, (8, 1))
    return np.asarray(np.sin(2 * np.pi * hz * time_s + phases).sum(axis=0) / 2)


def clock(duration_s: float, rate_hz: float) -> Samples:
    """Return the sample times of a transient."""
    return np.arange(max(2, round(duration_s * rate_hz)), dtype=np.float32) / np.float32(rate_hz)


def bump(time_s: Samples, centre_s: float, width_s: float) -> Samples:
    """Return a Gaussian of height 1."""
    # Without the floor its tails would be subnormal numbers, on which arithmetic is slow.
    return np.asarray(np.exp(-0.5 * np.minimum(((time_s - centre_s) / width_s) ** 2, 60)))


def plateau(time_s: Samples, start_s: float, stop_s: float, rise_s: float, fall_s: float) -> Samples:
    """Return 0 outside `start_s` to `stop_s`, and 1 inside but for a smooth rise and fall."""
    ramp = np.minimum((time_s - start_s) / rise_s, (stop_s - time_s) / fall_s).clip(0, 1)
    return np.asarray(ramp * ramp * (3 - 2 * ramp))


class Rhythms:
    """Draws stretches of `n_samples` of one person's ongoing EEG."""

    def __init__(self, rng: Generator, person: Person, head: Head, n_samples: int, rate_hz: float) -> None:
        def sources(centres: Sequence[complex], width: float) -> Samples:
            shifts = rng.normal(0, 0.07, (len(centres), 2)) @ np.array([1, 1j])
            return head.field(np.array(centres) + shifts, width) * rng.lognormal(0, 0.12, len(centres))

        def one_over_f(hz: Samples) -> Samples:
            # An amplifier's high-pass, the knee below which the spectrum is flat, and its own noise.
            return hz / np.hypot(hz, 0.4) * (np.hypot(hz, 1.5) ** (-person.slope / 2) + 0.004)

        local = sources(list(head.places), 0.22)
        local /= np.linalg.norm(local, axis=1, keepdims=True)
        size = person.size
        parts = (
            (one_over_f, size * np.hstack([8 * local, 6 * sources(_LOBES, 0.7)])),
            (peak(person.alpha_hz, 0.55), size * person.alpha_uv * sources(_ALPHA, 0.42)),
            (peak(rng.uniform(16, 23), 3), person.beta_uv * 1.5 * sources(_LOBES[:2], 0.5)),
            (peak(person.theta_hz, 1.3), size * 9 * sources(_THETA, 0.5)),
            (
                peak(0.9, 0.6),
                person.slow_wave_uv * np.hstack([0.8 * sources([0.5j], 0.9), 1.15 * sources(_DELTA, 0.42)]),
            ),
            (muscle_spectrum, person.muscle_uv * sources(MUSCLES, 0.3)),
        )
        self._noises = [(Noise(spectrum, n_samples, rate_hz), field.shape[1]) for spectrum, field in parts]
        self._field = np.hstack([field for _, field in parts], dtype=np.float32)

    def draw(self, rngs: Sequence[Generator], levels: Sequence[Samples]) -> NDArray[np.float32]:
        """Return each electrode's microvolts, given each rhythm's generator and level at each sample."""
        waves = []
        for name, (noise, n_sources), rng, level in zip(RHYTHMS, self._noises, rngs, levels, strict=True):
            wave = noise.draw(rng, n_sources)
            if name == "delta":
                # A slow wave's negative half is the steeper and deeper one.
                wave -= 0.1 * (wave * wave - 1)
            wave *= level
            waves.append(wave)
        return self._field @ np.concatenate(waves)


def stage_levels(stages: Sequence[Stage], time_s: Samples) -> Samples:
    """Return the level of each rhythm at these times. Sleep deepens over minutes and lifts within seconds."""

    def settled(epoch: int) -> Samples:
        epoch = min(max(epoch, 0), len(stages) - 1)
        recent = stages[max(0, epoch - 5) : epoch + 1] if stages[epoch] == "N3" else [stages[epoch]]
        return np.asarray(np.mean([STAGE_LEVELS[stage] for stage in recent], axis=0))

    epochs = range(int(time_s[0] // EPOCH_S) - 1, int(time_s[-1] // EPOCH_S) + 2)
    centres_s = (np.array(epochs) + 0.5) * EPOCH_S
    return np.array([np.interp(time_s, centres_s, level) for level in np.transpose([*map(settled, epochs)])])


def fluctuation(rng: Generator, time_s: Samples, with_muscle: bool) -> Samples:
    """Return factors for the rhythms' levels, which drift over tens of seconds within any stage."""
    depths = np.array([[0.1], [0], [0.25], [0.25], [0.2], [0.6]])
    drifts = np.array([wander(rng, time_s, 0.002, 0.06) for _ in RHYTHMS])
    factors: Samples = np.exp(depths * drifts)
    # Alpha comes and goes as the eyes close and open.
    alpha = RHYTHMS.index("alpha")
    factors[alpha] = 0.65 + 0.4 * np.tanh(3 * drifts[alpha])
    factors[RHYTHMS.index("muscle")] *= with_muscle
    return factors

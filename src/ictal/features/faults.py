"""Telling EEG from what a recorder writes when no brain is connected to it.

Two facts decide it. A brain's power falls steeply with frequency, even when it is suppressed, whereas an
amplifier's noise is white and small. And a signal generator repeats itself exactly, which no seizure does. So
a second holds no EEG if only amplifier noise is left once whatever repeats exactly has been taken away.

The signal is at 128 Hz and low-passed, so mains is already gone: EEG under mains is still EEG.
"""

import numpy as np
from numpy.typing import NDArray

from ictal.compiled import kernel
from ictal.features.windows import Fault, Faults

_SECOND = 128
_POOLED_S = 4
# In samples. A second is compared with the 4 s before it and, as a signal's first second has no past, with
# the little that has arrived after it.
_LONGEST_LAG, _SHORTEST_LAG, _LONGEST_LEAD = 4 * _SECOND, 32, 78
HISTORY_S = _POOLED_S + _LONGEST_LAG // _SECOND
"""Seconds of signal before a second that its result depends on. It also depends on the second after it."""
_FIRST = _LONGEST_LAG + _SECOND  # The first sample that is measured.

# A quiet channel with some muscle looks white for a moment, but many channels or seconds together do not.
# So the largest noise that is accepted grows with the number of channel-seconds that show it.
_NOISE_UV_PER_CHANNEL_SECOND = 0.375
_MAX_NOISE_UV = 6.0
# How far a repeat may differ, as shares of the signal's size: in all, and beyond the noise.
_MAX_MISMATCH, _MAX_JITTER = 0.35, 0.08
_ROUNDING = 1e-5
_SLOW, _MIDDLE, _FAST = range(3)

_Samples = NDArray[np.float32]


def find_machine_signal(signal_uv: _Samples) -> Faults:
    """Find amplifier noise and calibration or impedance signals in the channels of one head.

    `signal_uv` is (n_channels, n_samples), with `HISTORY_S` before the seconds to examine and one second
    after them. The result is (n_channels, n_seconds).
    """
    n_channels, n_seconds = len(signal_uv), signal_uv.shape[1] // _SECOND - HISTORY_S - 1
    powers = np.empty((n_channels, n_seconds + _POOLED_S - 1, 3), dtype=np.float32)
    _band_powers(signal_uv, _FIRST, powers)
    matches = np.empty(powers.shape[1], dtype=np.int64)
    _find_repeats(signal_uv, powers, matches)
    repeats = matches >= 0
    if repeats.any():
        seconds = np.flatnonzero(repeats)
        left_powers = np.empty((n_channels, len(seconds), 3), dtype=np.float32)
        _band_powers(
            _subtract_repeats(signal_uv, _FIRST + seconds * _SECOND, matches[seconds]), 0, left_powers
        )
        # A signal without any noise leaves only rounding, which need not be white.
        rounding = _ROUNDING * powers[:, seconds].max(axis=2, keepdims=True)
        powers[:, seconds] = left_powers + np.minimum(rounding, 0.5)
    faults = np.zeros((n_channels, n_seconds), dtype=np.uint8)
    _mark_noise(powers, repeats, faults)
    return faults


def is_mains(samples_uv: _Samples, edges: NDArray[np.int64], rate_hz: float) -> NDArray[np.bool_]:
    """Return whether 50 or 60 Hz holds much of the power in each second of one unfiltered channel."""
    starts, lengths = edges[:-1] - edges[0], np.diff(edges)
    centred = samples_uv - np.repeat(np.add.reduceat(samples_uv, starts, dtype=float) / lengths, lengths)
    waves = np.exp(2j * np.pi / rate_hz * np.outer([50, 60], np.arange(edges[0], edges[-1])))
    in_lines = 2 * (np.abs(np.add.reduceat(centred * waves, starts, axis=1)) ** 2).sum(axis=0) / lengths
    return np.asarray(in_lines > np.add.reduceat(centred**2, starts) / 4)


def _subtract_repeats(signal_uv: _Samples, starts: NDArray[np.int64], matches: NDArray[np.int64]) -> _Samples:
    """Return the seconds at `starts` less the stretches at `matches`, end to end: (n_channels, n_samples)."""
    own, other = starts[:, None] + np.arange(_SECOND), matches[:, None] + np.arange(_SECOND)
    seconds_uv = signal_uv[:, own].astype(np.float64, order="C")
    # The difference holds the noise of both stretches.
    left_uv = (seconds_uv - signal_uv[:, other]) / np.sqrt(2)
    # A period is rarely a whole number of samples, and a small shift in time adds some of the slope.
    left_uv = _regress_out(left_uv, signal_uv[:, other + 1] - signal_uv[:, other - 1])
    if len(signal_uv) > 1:
        # A generator's edges jitter alike in every channel, so the loudest other channel shows the jitter.
        second, first = np.argsort(np.nan_to_num(seconds_uv.var(axis=2)), axis=0, kind="stable")[-2:]
        guides = np.where(np.arange(len(signal_uv))[:, None] == first, second, first)
        left_uv = _regress_out(left_uv, np.nan_to_num(left_uv[guides, np.arange(len(starts))]))
    return np.ascontiguousarray(left_uv.reshape(len(signal_uv), -1), dtype=np.float32)


def _regress_out(values: NDArray[np.float64], guide: NDArray[np.floating]) -> NDArray[np.float64]:
    along, size = (
        np.multiply(each, guide, dtype=np.float64, order="C").sum(axis=2, keepdims=True)
        for each in (values, guide)
    )
    return np.asarray(values - guide * along / (size + 1e-9))


@kernel()
def _find_repeats(signal_uv: _Samples, powers: _Samples, matches: NDArray[np.int64]) -> None:
    """Write where each second's repeat starts, or -1. One generator drives all channels, so search one."""
    mismatches = np.empty(_LONGEST_LAG + _LONGEST_LEAD + 1, dtype=np.float32)
    for second in range(len(matches)):
        loudest, most = 0, 0.0
        for channel in range(len(signal_uv)):
            if _variance(powers, channel, second) > most:
                loudest, most = channel, _variance(powers, channel, second)
        start, size_uv = _FIRST + second * _SECOND, np.sqrt(most)
        # Strong mains leaks through the low-pass, above the bands that `powers` cover.
        size_uv = max(size_uv, _step_size(signal_uv[loudest], start) / 1.5)
        enough = min(_MAX_MISMATCH * size_uv, _MAX_NOISE_UV + _MAX_JITTER * size_uv)
        # Every eighth sample is enough to rule nearly all EEG out.
        for step in (8, 1):
            matches[second] = _closest_stretch(signal_uv[loudest], start, step, enough, mismatches)
            if matches[second] < 0:
                break


@kernel(inline=True)
def _step_size(samples: _Samples, start: int) -> float:
    total = 0.0
    for at in range(start, start + _SECOND - 1):
        total += abs(samples[at + 1] - samples[at])
    return total / _SECOND


@kernel(inline=True)
def _pair(samples: _Samples, at: int) -> np.float32:
    return np.float32(samples[np.uint64(at)] + samples[np.uint64(at + 1)])


@kernel(fastmath=frozenset({"reassoc"}))
def _band_powers(signal_uv: _Samples, start: int, powers: _Samples) -> None:
    """Write each second's Haar powers below 8, 16 and 32 Hz, scaled so that white noise makes them equal."""
    # Reassociation is safe here: every second is summed by the same instructions.
    for channel in range(len(signal_uv)):
        samples = signal_uv[channel]
        for second in range(powers.shape[1]):
            first = start + second * _SECOND
            offset = np.float32(8) * samples[first]
            total = drift = slow = middle = fast = np.float32(0)
            for block in range(_SECOND // 8):
                at = first + 8 * block
                one, two = _pair(samples, at), _pair(samples, at + 2)
                three, four = _pair(samples, at + 4), _pair(samples, at + 6)
                level, swing = one + two + three + four - offset, one + two - three - four
                total += level
                drift += level * np.float32(block - 7.5)
                slow += level * level
                middle += swing * swing
                fast += (one - two) * (one - two) + (three - four) * (three - four)
            # An open input drifts, so the straight line through the 16 levels is left out.
            slow -= total * total / np.float32(16) + drift * drift / np.float32(340)
            powers[channel, second, _SLOW] = slow / np.float32(14 * 16)
            powers[channel, second, _MIDDLE] = middle / np.float32(16 * 16)
            powers[channel, second, _FAST] = fast / np.float32(32 * 8)


@kernel(inline=True)
def _variance(powers: _Samples, channel: int, second: int) -> float:
    slow, middle = powers[channel, second, _SLOW], powers[channel, second, _MIDDLE]
    return float(slow + middle + 2 * powers[channel, second, _FAST]) / 4


@kernel()
def _closest_stretch(samples: _Samples, start: int, step: int, enough: float, mismatches: _Samples) -> int:
    """Return where the stretch most like this second starts, or -1 if it differs by more than `enough`."""
    first, n_shifts = start - _LONGEST_LAG, len(mismatches)
    for shift in range(n_shifts):
        mismatches[shift] = np.inf if abs(shift - _LONGEST_LAG) < _SHORTEST_LAG else 0
    for at in range(0, _SECOND, 4 * step):
        for shift in range(n_shifts):
            total = mismatches[shift]
            for more in range(4):
                offset = at + more * step
                total += abs(samples[np.uint64(first + offset + shift)] - samples[np.uint64(start + offset)])
            mismatches[shift] = total
    match, least, n_close = -1, np.float32(enough * _SECOND / step), np.int32(0)
    for shift in range(n_shifts):
        n_close = np.int32(n_close + (mismatches[shift] < least))
    for shift in range(n_shifts if n_close else 0):
        if mismatches[shift] < least:
            match, least = first + shift, mismatches[shift]
    return match


@kernel()
def _mark_noise(powers: _Samples, repeats: NDArray[np.bool_], faults: Faults) -> None:
    """Test each second alone and with those before it, for all channels together and for each one."""
    n_channels, n_seconds = faults.shape
    for second in range(n_seconds):
        stop = second + _POOLED_S
        fault = Fault.CALIBRATION_SIGNAL if repeats[stop - 1] else Fault.AMPLIFIER_NOISE
        everywhere = _is_noise(powers, 0, n_channels, stop - 1, stop) or _is_noise(
            powers, 0, n_channels, second, stop
        )
        for channel in range(n_channels):
            if everywhere or _is_noise(powers, channel, channel + 1, second, stop):
                faults[channel, second] = fault


@kernel(inline=True)
def _is_noise(powers: _Samples, first_channel: int, stop_channel: int, first_s: int, stop_s: int) -> bool:
    """Return whether these channels are all small, and white on average. Missing seconds are left out."""
    n_measured = n_channels = 0
    largest = slow_to_fast = middle_to_fast = 0.0
    for channel in range(first_channel, stop_channel):
        if _variance(powers, channel, stop_s - 1) > 2 * _MAX_NOISE_UV**2:
            return False
        n_seconds, slow, middle, fast = 0, 0.0, 0.0, 1e-9
        for second in range(first_s, stop_s):
            if not np.isnan(powers[channel, second, _FAST]):
                n_seconds += 1
                slow += powers[channel, second, _SLOW]
                middle += powers[channel, second, _MIDDLE]
                fast += powers[channel, second, _FAST]
        if n_seconds:
            n_measured, n_channels = n_measured + n_seconds, n_channels + 1
            largest = max(largest, (slow + middle + 2 * fast) / 4 / n_seconds)
            slow_to_fast, middle_to_fast = slow_to_fast + slow / fast, middle_to_fast + middle / fast
    # The amplifier's own filters tilt its noise a little, and chance tilts a few measurements more.
    tilt = 1.4 + 1.2 / np.sqrt(n_measured)
    lowest, highest = min(slow_to_fast, middle_to_fast), max(slow_to_fast, middle_to_fast)
    white = n_channels / tilt < lowest and highest < n_channels * tilt
    return white and largest < min(_MAX_NOISE_UV, _NOISE_UV_PER_CHANNEL_SECOND * n_measured) ** 2

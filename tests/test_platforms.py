"""What installing and starting need on systems that the tests do not run on."""

import signal
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from ictal.cli import main


@pytest.mark.parametrize(
    ("system", "machine", "taken", "refused"),
    [("darwin", "x86_64", "0.63.0b1", "0.63.0"), ("darwin", "arm64", "0.68.1", "0.63.0b1")],
)
def test_each_mac_gets_a_numba_that_has_a_wheel_for_it(system, machine, taken, refused):
    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
    here = {"sys_platform": system, "platform_machine": machine}

    (numba,) = (
        one
        for one in map(Requirement, project["dependencies"])
        if one.name == "numba" and one.marker.evaluate(here)
    )

    assert (taken in numba.specifier, refused in numba.specifier) == (True, False)


def test_click_reads_the_arguments_itself_so_that_it_expands_wildcards_on_windows(monkeypatch):
    calls = []
    monkeypatch.setattr(main, "ictal", lambda *given, **named: calls.append((given, named.get("args"))))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr("gc.set_threshold", lambda _: None)

    main.main()

    assert calls == [((), None)]

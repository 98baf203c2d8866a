import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import pytest

import ictal
from ictal.cli.main import ictal as root_command
from ictal.recordings.writing import write_edf
from ictal.review.server import ReviewServer

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def read(name):
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


def blocks(text):
    return re.findall(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def commands(group=root_command, path=("ictal",)):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


def options(command):
    return {name for parameter in command.params for name in parameter.opts if name.startswith("--")}


def add_a_seizure(server):
    """Stand in for the person at the review page."""
    with server._socket:
        client = server._app.test_client()
        stay = client.get(f"{server.url}api/state").json["stay"]
        seizure = {"subject": stay["subject"], "layout": stay["layout"], "onset_s": 120, "end_s": 160}
        reply = client.post(f"{server.url}api/add", json=seizure)
    assert reply.status_code == 200


EXAMPLES = [
    *(
        ROOT / "docs" / f"{name}.md"
        for name in [
            "adapt",
            "detect",
            "diary",
            "hospital",
            "rodents",
            "students",
            "python",
            "recordings",
            "live",
        ]
    ),
    *sorted(ROOT.glob("tests/released/*/*.md")),
]


@pytest.mark.parametrize("page", EXAMPLES, ids=lambda page: f"{page.parent.name}/{page.stem}")
def test_the_examples_run_as_written(page, run_ictal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ReviewServer, "serve", add_a_seizure)
    monkeypatch.setattr("webbrowser.open", bool)
    monkeypatch.setenv("LOGNAME", "reader")
    monkeypatch.setattr(os, "process_cpu_count", lambda: 1)
    names, printed = {}, None

    for language, code in blocks(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(code, names)
        elif language == "text":
            assert printed == code
        for line in code.splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line, comments=True)
            result = run_ictal(*arguments)
            assert (program, result.exit_code) == ("ictal", 0), (line, result.stderr)
            assert "warning" not in result.stderr, line
            printed = result.stdout

    assert any(tmp_path.iterdir())


@pytest.mark.skipif(os.name != "posix", reason="a container's command is for sh")
def test_the_container_command_writes_the_file_that_is_asked_for(tmp_path):
    write_edf(ictal.simulate(20, labels=["F7", "T7"], seizures=0), tmp_path / "data/sub 1/a_eeg.edf")
    (line,) = re.findall(r"^CMD (.*)$", read("commands"), re.MULTILINE)
    variables = {"INPUT": "sub 1/a_eeg.edf", "OUTPUT": "sub 1/a_events.tsv"}
    script = f'ictal() {{ {shlex.quote(sys.executable)} -m ictal "$@"; }}; ' + line.replace('"/', '"./')

    subprocess.run(script, shell=True, cwd=tmp_path, env=os.environ | variables, check=True)

    assert (tmp_path / "output/sub 1/a_events.tsv").read_text().splitlines()[1].endswith("\t20.00")


def test_the_container_gets_the_package_and_nothing_else():
    (dockerfile,) = (code for language, code in blocks(read("commands")) if language == "dockerfile")
    copied = {name for line in re.findall(r"(?m)^COPY (.*)", dockerfile) for name in line.split()[:-1]}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]

    assert copied == {"src", "pyproject.toml", project["readme"], *project["license-files"]}
    assert f"FROM python:{(ROOT / '.python-version').read_text().strip()}-" in dockerfile
    assert "NUMBA_CPU_NAME=" in dockerfile.partition("RUN")[0]


def test_extras_are_in_double_quotes_which_windows_takes_too():
    for path in [*PAGES, *ROOT.glob("src/**/*.py")]:
        assert not re.search(r"install [^\"\n]*(ictal|\.)\[", path.read_text(encoding="utf-8")), path


@pytest.mark.parametrize(("name", "command"), list(commands()), ids=[name for name, _ in commands()])
def test_the_reference_names_exactly_a_commands_options(name, command):
    sections = read("commands").split("\n## ")
    (own,) = (section for section in sections if re.match(rf"`{name}\b", section))
    taken = re.search(r"Takes .*?(\n\n|\Z)", own, re.DOTALL)
    shared = set(re.findall(r"`(--[\w-]+)", taken[0] if taken else ""))
    explained = r"(?m)^\| `(--[\w-]+)"

    assert shared | set(re.findall(explained, own)) == options(command)
    assert shared <= set(re.findall(explained, read("commands")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_line_uses_options_that_exist(page):
    known = dict(commands())
    for language, code in blocks(page.read_text(encoding="utf-8")):
        for line in re.findall(r"(?m)^ictal \w.*", code if language == "sh" else ""):
            (name,) = (name for name in known if line.startswith(name))
            assert {word for word in shlex.split(line, comments=True) if word[:2] == "--"} <= options(
                known[name]
            )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_the_python_page_names_the_whole_public_api():
    assert {name for name in dir(ictal) if f"`{name}" not in read("python")} == set()

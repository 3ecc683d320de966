"""The manual's Python blocks and the example scripts run, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pmmbridge.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def code_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M))


def run(script, folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    done = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [page for page in PAGES if code_of(page)], ids=lambda p: p.name)
def test_a_pages_code_runs(page, tmp_path):
    (tmp_path / "page.py").write_text(code_of(page), "utf-8")
    run("page.py", tmp_path)


@pytest.mark.parametrize("script", sorted(path.name for path in ROOT.glob("examples/*.py")))
def test_an_example_runs(script, tmp_path):
    run(f"examples/{script}", tmp_path)


def test_the_readme_shows_what_its_commands_print(tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text = PAGES[0].read_text("utf-8").replace("\\\n", "")
    for command in re.findall(r"\.venv/bin/pmmbridge (?!parity)(.*)", text):  # that one needs R
        assert main([*shlex.split(command), "--jobs", "1"]) == 0
    printed = capsys.readouterr().out
    assert re.search(r"```text\n(.*?)```", text, re.S)[1] in printed
    assert f"which is {float(printed.split()[0]):.6f}" in text


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []

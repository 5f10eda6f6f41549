"""Installs from a wheel and from a git URL, outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

ROOT = Path(__file__).parent.parent

pytestmark = pytest.mark.timeout(600)


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8", **options).stdout.strip()


def interpreter(version):
    """On the path, or else among those that pyenv has."""
    environment = os.environ | {"PYENV_VERSION": version}
    try:
        return run(f"python{version}", "-c", "import sys; print(sys.executable)", env=environment)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"Python {version} is not installed")


@pytest.fixture
def repository(tmp_path):
    """The working tree as a repository of its own, so that building leaves nothing in this one."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, tmp_path / "source" / name)
    for step in ("init -q", "add .", "-c user.name=test -c user.email=test@example.org commit -qm test"):
        run("git", *step.split(), cwd=tmp_path / "source")
    return tmp_path / "source"


@pytest.mark.parametrize(("version", "source"), [("3.12", "git"), ("3.13", "wheel")])
def test_the_demo_runs_with_its_page(repository, tmp_path, version, source):
    python, scripts = interpreter(version), tmp_path / "venv" / "bin"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, repository)
    target = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{repository.as_uri()}"
    run(python, "-m", "venv", "--without-pip", scripts.parent)
    pip = sys.executable, "-m", "pip", "--python", scripts / "python"
    run(*pip, "install", "--quiet", "--no-compile", "--constraint", ROOT / "constraints.txt", target)

    (installed,) = scripts.parent.glob("lib/*/site-packages/rewp")
    for package in repository.glob("*/__init__.py"):
        files = {path.relative_to(repository) for path in package.parent.rglob("*") if path.is_file()}
        assert [file for file in files if not (installed / file).exists()] == []
    shutil.rmtree(repository)

    command = [scripts / "rewp", "demo", "--trials", "30", "--speed", "15", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, encoding="utf-8") as demo:
        address = demo.stdout.readline().split()[-1].partition("#")[0]
        assert "<title>rewp" in httpx.get(address, trust_env=False).text
        assert httpx.get(f"{address}static/dashboard/main.js", trust_env=False).is_success
        assert "30 trials of simulated EEG" in demo.stdout.read()
    assert demo.returncode == 0

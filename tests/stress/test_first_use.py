import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_demo_needs_no_folder_for_caches_and_no_slow_library(tmp_path):
    """A file stands where each cache's folder would go, which stops the superuser too."""
    for folder in ("pgm_classifiers", "datasets", "structures"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for package in list(tmp_path.rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    (home := tmp_path / "home").touch()
    environment = os.environ | dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(home))
    command = [sys.executable, "-Werror", "-Ximporttime", "-c", "from pgm_classifiers.cli.app import main; main()"]
    done = subprocess.run([*command, "demo"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    assert "P(play=no) = 0.795417" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"numba", "imblearn", "matplotlib", "pgmpy"} == {"numba"}

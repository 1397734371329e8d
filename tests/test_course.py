"""Each lesson runs, shows pictures, and solves its own exercises."""

import json
import re
from pathlib import Path

import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

COURSE = Path(__file__).parents[1] / "docs" / "course"


@pytest.mark.parametrize("path", sorted(COURSE.glob("*.ipynb")), ids=lambda path: path.stem)
def test_lesson(path, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(COURSE)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shell, pictures = InteractiveShell.instance(), 0
    shell.reset()
    cells = ["".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
    with capture_output(display=False) as captured:
        for cell in cells:
            result = shell.run_cell(cell)
            result.raise_error()
            pictures += "<svg" in getattr(result.result, "_repr_svg_", str)()
    asked = re.findall(r"(\S+) has no answer yet", captured.stdout)
    assert len(asked) >= 2
    assert re.findall(r"(\S+) is right", captured.stdout) == asked
    assert pictures


def test_a_wrong_answer_is_refused(monkeypatch):
    monkeypatch.syspath_prepend(COURSE)
    with pytest.raises(AssertionError, match="not the answer"):
        __import__("exercises").check("1.1", 0.44)

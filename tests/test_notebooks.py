"""The notebooks run in a real kernel, with no key, and show what their text says they show."""

import copy
import os
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parent.parent / "notebooks"
SHOWN = {
    "1-first-steps": [
        "The shop answered [503, 200]",
        "1 repair",
        "2000 rows",
        "Waiting for approval: refund",
        "[{'order_id': '202402011730001234', 'cents': 500, 'requested_by': 'clerk'}]",
    ],
    "2-faults-and-recovery": [
        "<Figure size 800x220",
        "<Figure size 800x240",
        "Refunds in the shop: 1\n",
        "2 attempts",
        "Not sent again",
        "Settled notify_purchasing as done",
    ],
    "3-the-team": [
        "done: The parcels arrive on 2024-02-06 and 2024-02-07.",
        "<svg",
        "The date or time 2024-02-12",
        "undone=['mugs']",
        "'status': 'released'",
    ],
    "4-your-own-api": [
        "<Reach with 4 tools>",
        "Refunds in the shop: 0",
        "The key is in the file: False",
        '"quantity":42}\nRequests to the shop: 0',
        "holds no call of get_stock",
    ],
}


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)


def shown_by(cells):
    outputs = [output for cell in cells for output in cell.outputs]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    return "".join(output.get("text") or "".join(output.data.values()) for output in outputs)


def test_every_notebook_is_tested_and_saved_without_outputs():
    assert {path.stem for path in FOLDER.glob("*.ipynb")} == set(SHOWN)
    for name in SHOWN:
        nbformat.validate(notebook := read(name))
        assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
        assert "**scripted**" in notebook.cells[0].source


@pytest.mark.parametrize("name", SHOWN)
def test_it_runs_from_the_top_then_with_each_cell_twice_and_leaves_no_file(name, tmp_path):
    notebook = read(name)
    once = [cell for cell in notebook.cells if cell.cell_type == "code"]
    twice = [copy.deepcopy(cell) for cell in once for _ in range(2)]
    notebook.cells = once + twice
    work, scratch = tmp_path / "work", tmp_path / "scratch"
    work.mkdir()
    scratch.mkdir()
    env = {key: value for key, value in os.environ.items() if not key.endswith("_API_KEY")}
    env |= {"TMPDIR": str(scratch), "IPYTHONDIR": str(tmp_path / "ipython")}

    NotebookClient(notebook, timeout=60).execute(cwd=work, env=env)

    for cells in (once, twice):
        shown = shown_by(cells)
        assert [text for text in SHOWN[name] if text not in shown] == []
    assert [*work.iterdir(), *scratch.iterdir()] == []

"""Execute a notebook's source: a Python file whose cells start at `# %%` or `# %% [markdown]`."""

import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode, v4

_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def parse(source: str) -> NotebookNode:
    """The unexecuted notebook. Cells are numbered, since random ids would change on every run."""
    _, *pieces = re.split(r"^# %%(.*)\n", source, flags=re.MULTILINE)
    cells = []
    for number, (kind, text) in enumerate(zip(pieces[::2], pieces[1::2], strict=True)):
        if "[markdown]" in kind:
            prose = re.sub(r"^# ?", "", text, flags=re.MULTILINE)
            cells.append(v4.new_markdown_cell(prose.strip(), id=f"cell-{number}"))
        else:
            cells.append(v4.new_code_cell(text.strip(), id=f"cell-{number}"))
    return v4.new_notebook(cells=cells)


def execute(source: Path, *, folder: str) -> str:
    """Run the notebook in `folder` and return it as JSON, without anything about this machine."""
    notebook = parse(source.read_text(encoding="utf-8"))
    NotebookClient(
        notebook,
        kernel_name=_KERNEL["name"],
        record_timing=False,
        coalesce_streams=True,
        resources={"metadata": {"path": folder}},
    ).execute()
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            # A warning names a file of this machine, and a reader should not meet one anyway.
            if output.get("name") == "stderr":
                raise RuntimeError(f"{source}, {cell.id} wrote to stderr:\n{output.text}")
    notebook.metadata = nbformat.from_dict({"kernelspec": _KERNEL})
    return f"{nbformat.writes(notebook)}\n"

"""Write each lesson's handout and solutions, with their outputs, from its source in this folder.

python docs/lessons/source/build.py         every lesson
python docs/lessons/source/build.py 2 5     only these
"""

import base64
import io
import re
import sys
from pathlib import Path

import jupytext
import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode
from PIL import Image

LESSONS = Path(__file__).resolve().parent.parent
SOURCES = sorted(LESSONS.glob("source/[0-9]*.py"))
FOLDERS = {"handout": LESSONS, "solutions": LESSONS / "solutions"}

SOLUTION = re.compile(r"^( *)# BEGIN SOLUTION\n(.*?)^ *# END SOLUTION$", re.M | re.S)
BLANK = r"\1raise NotImplementedError  # Replace this line with your answer."
FIND_CHECKS = 'import sys\n\nsys.path.append("..")  # where checks.py is'
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def edition(source: Path, name: str) -> NotebookNode:
    """The "handout" or the "solutions", not yet run. Only the solutions test the claims."""
    cells = jupytext.read(source, fmt="py:percent").cells
    for cell in cells:
        if unknown := set(tags(cell)) - {"solution", "claim"}:
            raise ValueError(f"{source.name}: unknown tags {sorted(unknown)}")
        cell.source = SOLUTION.sub(BLANK if name == "handout" else _unmarked, cell.source)
        if re.search(r"#\s*(BEGIN|END)\s*SOL", cell.source, re.I):
            raise ValueError(f"{source.name}: a solution marker is unpaired or misspelt")
        cell.metadata = {"tags": tags(cell)} if tags(cell) else {}
    if name == "handout":
        cells = [cell for cell in cells if not tags(cell)]
    else:
        cells.insert(1, nbformat.v4.new_code_cell(FIND_CHECKS))
    metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
    return nbformat.v4.new_notebook(cells=cells, metadata=metadata)


def tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def published(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if "claim" not in tags(cell)]


def build(source: Path, name: str, folder: Path) -> Path:
    notebook = edition(source, name)
    metadata = notebook.metadata.copy()
    where = {"metadata": {"path": folder}}
    NotebookClient(notebook, resources=where, record_timing=False, coalesce_streams=True).execute()
    # Nothing that differs from run to run is kept, so an unchanged lesson gives an unchanged file.
    notebook.metadata, notebook.cells = metadata, published(notebook)
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
    for count, cell in enumerate((c for c in notebook.cells if c.cell_type == "code"), 1):
        cell.execution_count = count
        for output in cell.outputs:
            if output.get("name") == "stderr":
                raise RuntimeError(f"{source.name} warns: {output.text}")
            if "execution_count" in output:
                output.execution_count = count
            if "image/png" in output.get("data", {}):
                output.data["image/png"] = _with_palette(output.data["image/png"])
    target = folder / f"{source.stem}.ipynb"
    nbformat.write(notebook, target)
    return target


def _unmarked(block: re.Match[str]) -> str:
    return block[2].removesuffix("\n")


def _with_palette(png: str) -> str:
    """A plot has few colours, and is far smaller with a palette of them."""
    picture, file = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB"), io.BytesIO()
    picture.quantize(method=Image.Quantize.MAXCOVERAGE).save(file, "PNG", optimize=True)
    return base64.b64encode(file.getvalue()).decode()


if __name__ == "__main__":
    numbered = {source.stem.partition("-")[0]: source for source in SOURCES}
    if missing := set(sys.argv[1:]) - set(numbered):
        sys.exit(f"no lesson {', '.join(sorted(missing))}: choose from {', '.join(numbered)}")
    for number in sys.argv[1:] or numbered:
        for name, folder in FOLDERS.items():
            print(build(numbered[number], name, folder).relative_to(LESSONS))

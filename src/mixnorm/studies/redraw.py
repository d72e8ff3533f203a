"""Draw all figures from stored tables, in one process. Usage: python -m ... JSON TABLES FOLDER"""

import json
import sys
from pathlib import Path
from typing import Any

from mixnorm.studies.step import run


def redraw(drawings: dict[str, Any], tables: Path, folder: Path) -> None:
    """`drawings` maps each figure's name to its drawing function and the tables that it takes."""
    for name, drawing in drawings.items():
        call = {
            "function": f"mixnorm.studies.{drawing['function']}",
            "inputs": [f"{tables}/{table}.csv" for table in drawing["tables"]],
            "settings": {},
        }
        run(call, [folder / f"{name}.png", folder / f"{name}.pdf"])


if __name__ == "__main__":
    redraw(json.loads(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]))

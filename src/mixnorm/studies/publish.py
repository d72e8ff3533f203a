"""Copy a run's files into the repository. Usage: python -m ... RESULTS TREE FILE..."""

import shutil
import sys
from pathlib import Path

from mixnorm.core.storage import atomic_path


def publish(results: Path, tree: Path, files: list[Path]) -> None:
    """Give each file the place in `tree` that it has in `results`."""
    for source in files:
        target = tree / source.relative_to(results)
        target.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(target) as temporary:
            shutil.copyfile(source, temporary)


if __name__ == "__main__":
    results, tree, *files = map(Path, sys.argv[1:])
    publish(results, tree, files)

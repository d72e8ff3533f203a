"""What notebooks import. They run beside figures/, in a result folder or in the repository."""

from pathlib import Path

import pandas as pd
from IPython.display import Markdown

from mixnorm.studies.tables import read_table


def table(name: str) -> pd.DataFrame:
    return read_table(f"../figures/data/{name}.csv")


def figure(name: str) -> Markdown:
    """Show a figure by reference, so that the notebook does not hold a second copy of it."""
    path = Path(f"../figures/{name}.png")
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing. Run `snakemake figure_{name}`.")
    return Markdown(f"![{name}]({path.as_posix()})")

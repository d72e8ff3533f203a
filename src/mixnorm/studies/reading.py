"""What notebooks import. They run beside figures/, in a result folder or in the repository."""

import pandas as pd
from IPython.display import Markdown

from mixnorm.studies.tables import read_table


def table(name: str) -> pd.DataFrame:
    return read_table(f"../figures/data/{name}.csv")


def figure(name: str) -> Markdown:
    """A link, not a copy. Jupyter shows it if its root folder holds figures/ too."""
    return Markdown(f"![{name}](../figures/{name}.png)")

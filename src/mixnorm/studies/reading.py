"""What notebooks import. They run beside figures/, in a result folder or in the repository."""

import pandas as pd
from IPython.display import Image

from mixnorm.studies.tables import read_table


def table(name: str) -> pd.DataFrame:
    return read_table(f"../figures/data/{name}.csv")


def figure(name: str) -> Image:
    """Embedded, not linked, so that it shows in any viewer and from any Jupyter root folder."""
    return Image(filename=f"../figures/{name}.png", width=900)

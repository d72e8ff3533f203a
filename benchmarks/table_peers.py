"""The usual tools for filling a table. Each gets categories one-hot and columns standardised."""

import warnings

import numpy as np
import pandas as pd

WIDEST_FOR_FORESTS = 200  # columns; beyond this one table takes them a quarter of an hour


def missforest(table):
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    trees = ExtraTreesRegressor(40, random_state=0)
    return IterativeImputer(trees, max_iter=4, skip_complete=True).fit_transform(table)


def miceforest(table):
    """Without mean matching, which adds noise on purpose."""
    from miceforest import ImputationKernel

    frame = pd.DataFrame(table).rename(columns="c{}".format)
    kernel = ImputationKernel(frame, mean_match_candidates=0, random_state=0)
    kernel.mice(3, num_threads=1)
    return kernel.complete_data().to_numpy()


def gcimpute(table):
    np.round_ = np.round  # noqa: NPY003, NPY201
    from gcimpute.gaussian_copula import GaussianCopula
    from gcimpute.low_rank_gaussian_copula import LowRankGaussianCopula

    wide = table.shape[1] > len(table) / 2
    model = LowRankGaussianCopula(rank=10, max_iter=15) if wide else GaussianCopula(max_iter=15)
    # Left to guess the columns' types, it fails on piled-up values.
    few = np.array([len(np.unique(column[~np.isnan(column)])) <= 20 for column in table.T])
    types = {"ordinal": np.flatnonzero(few), "continuous": np.flatnonzero(~few)}
    # It also fails on a type that no column has.
    return model.fit_transform(table, **{kind: list(at) for kind, at in types.items() if len(at)})


def knn(table):
    from sklearn.impute import KNNImputer

    return KNNImputer(n_neighbors=10, weights="distance").fit_transform(table)


IMPUTERS = {"missForest": missforest, "miceforest": miceforest, "gcimpute": gcimpute, "KNN": knn}


def applicable(case, table):
    names = list(IMPUTERS) if table.shape[1] <= WIDEST_FOR_FORESTS else ["gcimpute", "KNN"]
    return names + ["interpolation"] * (case.order is not None)


def fill(peer, case, table, scored):
    if peer == "interpolation":
        return _interpolated(case.order, table, scored).fillna(table[scored].mean())
    coded = pd.get_dummies(table, dtype=float, drop_first=peer == "gcimpute")
    means, spreads = coded.mean(), coded.std()
    with warnings.catch_warnings(action="ignore"):
        filled = IMPUTERS[peer](((coded - means) / spreads).to_numpy(copy=True))
    return pd.DataFrame(filled, columns=coded.columns) * spreads + means


def _interpolated(order, table, scored):
    if order in ("rows", "columns"):
        return table[scored].interpolate(axis=int(order == "columns"), limit_direction="both")
    groups = table.groupby(order)[scored]
    return groups.transform(lambda series: series.interpolate(limit_direction="both"))


def myfm(train, test, days=None, rank=10, sweeps=200):
    """A Bayesian factorisation machine that also knows who rated what, on both sides.

    `train` is (rows, columns, values) and `test` is (rows, columns). With the `days` of both, it
    also has a feature for each row on each day, as Koren's timeSVD++ has.
    """
    from myfm import MyFMRegressor, RelationBlock
    from scipy import sparse

    shape = [1 + max(train[axis].max(), test[axis].max()) for axis in (0, 1)]
    rated = sparse.csr_matrix((np.ones(len(train[2])), train[:2]), shape)
    sides = [
        sparse.hstack(
            [sparse.eye(side.shape[0]), side.multiply(1 / np.sqrt(side.sum(1) + 1e-9))], "csr"
        )
        for side in (rated, rated.T)
    ]
    known, asked = (list(map(RelationBlock, cells[:2], sides)) for cells in (train, test))
    dated, groups = (None, None), [*shape, *shape[::-1]]
    if days is not None:
        pairs = np.append(train[0], test[0]), np.concatenate(days)
        sittings = pd.MultiIndex.from_arrays(pairs).factorize()[0]
        flags = sparse.eye(sittings.max() + 1, format="csr")[sittings]
        dated, groups = (flags[: len(train[2])], flags[len(train[2]) :]), [flags.shape[1], *groups]
    model = MyFMRegressor(rank).fit(dated[0], train[2], known, n_iter=sweeps, group_shapes=groups)
    return model.predict(dated[1], asked)

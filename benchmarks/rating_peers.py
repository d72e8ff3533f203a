"""cmfrec and Surprise, tuned on a fifth of the training ratings and then refitted on all."""

import itertools

import numpy as np
import pandas as pd
import surprise
from cmfrec import CMF
from scipy import sparse

from mixnorm.measurements.entries import product_entries


def grid(**choices):
    return [dict(zip(choices, row, strict=True)) for row in itertools.product(*choices.values())]


def every_fifth(data):
    """(the rest, the entries whose position in the file is a multiple of five)."""
    fifth = np.arange(data.count) % 5 == 0
    return data.subset(~fifth), data.subset(fifth)


def rmse(predict, test, bounds=(-np.inf, np.inf)):
    predictions = np.clip(predict(test.rows, test.cols), *bounds)
    return float(np.sqrt(np.mean((predictions - test.values) ** 2)))


def best_setting(fit, settings, data, bounds=(-np.inf, np.inf)):
    train, validation = every_fifth(data)
    return min(settings, key=lambda setting: rmse(fit(train, **setting), validation, bounds))


def fit_cmfrec(data, rank, factor_penalty, bias_penalty, threads):
    model = CMF(
        k=rank,
        lambda_=np.array([bias_penalty] * 2 + [factor_penalty] * 4, dtype=float),
        nthreads=threads,
        verbose=False,
        precompute_for_predictions=False,
    ).fit(sparse.coo_array((data.values, (data.rows, data.cols)), shape=data.shape))
    users, items = (np.flatnonzero(counts) for counts in data.energies())
    sides = (
        (users, model.user_bias_[users], model.A_[users]),
        (items, model.item_bias_[items], model.B_[items]),
    )
    return _predictor(data.shape, model.glob_mean_, sides)


def fit_surprise(data, **setting):
    frame = pd.DataFrame({"user": data.rows, "item": data.cols, "rating": data.values})
    reader = surprise.Reader(rating_scale=(data.values.min(), data.values.max()))
    train = surprise.Dataset.load_from_df(frame, reader).build_full_trainset()
    model = surprise.SVD(random_state=0, **setting).fit(train)
    sides = (
        ([train.to_raw_uid(user) for user in train.all_users()], model.bu, model.pu),
        ([train.to_raw_iid(item) for item in train.all_items()], model.bi, model.qi),
    )
    return _predictor(data.shape, train.global_mean, sides)


def _predictor(shape, mean, sides):
    """Mean + biases + factors, in which an unseen user or item has zeros."""
    biases, factors = [], []
    for size, (seen, bias, factor) in zip(shape, sides, strict=True):
        biases.append(np.zeros(size))
        factors.append(np.zeros((size, factor.shape[1])))
        biases[-1][seen], factors[-1][seen] = bias, factor
    return lambda rows, cols: (
        mean + biases[0][rows] + biases[1][cols] + product_entries(*factors, rows, cols)
    )

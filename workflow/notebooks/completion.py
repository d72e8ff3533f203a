# %% [markdown]
# # Filling real tables
#
# Four complete tables ship inside scikit-learn: chemical analyses of wines, measurements of cell
# nuclei, clinical variables of diabetes patients, and 8 x 8 images of digits. None is of low rank
# by construction, and in the first three every column has units of its own. We hide cells at
# random, fill them by each method, and count errors in standard deviations of their column, so that
# guessing the column's mean scores about 1.

# %%
from mixnorm.studies.reading import figure, table

figure("completion")

# %% [markdown]
# ## Errors
#
# `recover` gets the raw table and no settings. Its rivals get standardised columns. The mixed and
# max norms are the paper's convex estimators; they and SoftImpute have their strength chosen on
# held-out cells. `KNNImputer` is not a linear method, so it can win where rows form clusters.

# %%
trials = table("completion")
errors = trials.pivot_table("error", ["table", "hidden"], "method", aggfunc="median")
errors.assign(best=errors.idxmin(axis=1)).round(3)

# %% [markdown]
# ## Does `recover` know its own error?
#
# A user has no hidden cells to check against, only what `recover` reports. Below are its held-out
# error beside the true error on the hidden cells, both in the data's units, and the share of hidden
# cells inside its 90% intervals. The held-out error comes from a fit to fewer cells, so it leans
# high. Where one column's units dwarf the others', it rests on that column's few held-out cells.

# %%
own = trials[trials["method"] == "recover"].groupby(["table", "hidden"])
summary = own[["holdout_error", "raw_error", "coverage"]].median().round(3)
summary.assign(chosen_in_first_trial=own["chosen"].first())

# %% [markdown]
# To run this study on a table of your own, see "The workflow on your table" in `docs/tables.md`.
#
# Data, all through `sklearn.datasets`: Wine (M. Forina and others), Breast Cancer Wisconsin
# Diagnostic (W. H. Wolberg, W. N. Street, O. L. Mangasarian) and Optical Recognition of Handwritten
# Digits (E. Alpaydin, C. Kaynak) from the UCI Machine Learning Repository; diabetes from B. Efron,
# T. Hastie, I. Johnstone and R. Tibshirani (2004), "Least Angle Regression".

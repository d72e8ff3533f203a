# %% [markdown]
# # A real image from a tenth of its data
#
# The Indian Pines image of farmland in Indiana has 200 spectral bands per pixel. Take each pixel's
# spectrum as a column, and keep only a few random projections of it, different for every pixel. A
# sensor could do that on its own, with no knowledge of the scene. Fields are made of few materials,
# so the columns lie near one small subspace, and can be recovered together.

# %%
from mixnorm.studies.reading import figure, table

figure("indian_pines")

# %% [markdown]
# ## How to read the errors
#
# All spectra look alike, so even their mean has a modest error while showing nothing of the scene.
# It is the baseline to beat. The mixed norm is the paper's convex estimator, with its radius chosen
# on held-out measurements. `mixnorm.recover` takes no parameters: it compares several estimators on
# held-out measurements and refits the best.

# %%
scores = table("pines_scores").set_index("method")
scores["times better than the mean"] = scores.loc["mean spectrum", "error"] / scores["error"]
scores.drop(columns=["bands", "per_column", "note"]).round(3)

# %%
for method, note in scores["note"].items():
    print(f"{method}: {note}")

# %% [markdown]
# No noise was added. The error that remains is the part of each spectrum outside the shared
# subspace, which so few measurements cannot determine, and which acts as noise on the rest.
#
# ## On your own data
#
# ```python
# import mixnorm as mn
#
# data = mn.sketch(cube.reshape(-1, bands).T, per_column=20)
# estimate = mn.recover(data).matrix()
# ```
#
# Data: M. F. Baumgardner, L. L. Biehl and D. A. Landgrebe (2015), "220 Band AVIRIS Hyperspectral
# Image Data Set: June 12, 1992 Indian Pine Test Site 3", Purdue University Research Repository,
# doi:10.4231/R7RX991C, under [CC BY 3.0](https://creativecommons.org/licenses/by/3.0/).

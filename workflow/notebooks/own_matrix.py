# %% [markdown]
# # Your matrix
#
# Some of the observed cells of the matrix named in the config were hidden at random, and filled by
# each method that can handle its size. Errors are in standard deviations of their column. They
# speak for your real holes as far as those are also missing at random.

# %%
from mixnorm.studies.reading import figure, table

figure("own_matrix")

# %% [markdown]
# The median error of each method, in column standard deviations and in the data's units:

# %%
results = table("own_matrix")
results.pivot_table(["error", "raw_error"], "method", "hidden", aggfunc="median").round(3)

# %% [markdown]
# What `recover` chose, and the share of hidden cells inside its 90% intervals. To fill the real
# holes, run `mixnorm complete` on the same file.

# %%
results.loc[results["method"] == "recover", ["hidden", "trial", "chosen", "coverage"]].round(3)

# %% [markdown]
# # The packing of Lemma 7.1
#
# The first paper's lower bound needs many matrices that all satisfy the estimator's constraints
# and yet lie far apart. With $B = r/\gamma^2$ and $d = \max(d_1, d_2)$, Lemma 7.1 promises
# $\lceil e^{Bd/16} \rceil$ of them, with entries $\pm\gamma\alpha/\sqrt{d_1}$ and squared distances
# of at least $\gamma^2\alpha^2 d_2/2$. `mixnorm.theory.packing` draws $B \times d$ random signs for
# each, and repeats them along the shorter side.

# %%
from mixnorm.studies.packing.verdicts import properties
from mixnorm.studies.reading import figure, table

figure("packing")

# %% [markdown]
# Two random sign matrices differ in about half their entries, which is four times the threshold.
# The lemma is about the left tail: even among exponentially many pairs, none comes near it.
#
# ## Is each matrix in the constraint set?
#
# `column_ratio` is the largest column norm over $\alpha$, and `mixed_ratio` the largest mixed norm
# over $\sqrt{r}\alpha$, both over all members. The mixed norm is computed, not bounded through the
# rank. Both must be at most 1.

# %%
members = table("packing_members")
members.round(6)

# %% [markdown]
# ## Every property, case by case

# %%
properties(members, table("packing_distances"))

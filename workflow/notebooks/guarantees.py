# %% [markdown]
# # Which claims of the first paper hold?
#
# Lee, Srinivasa, Junge and Romberg estimate a $d_1 \times d_2$ matrix $M_0$ from $n$ noisy
# measurements by least squares over a ball $N(M) \le \alpha$. The regulariser $N$ pairs a norm that
# favours rank $r$ with one that suits the measurements. The paper has no experiment. This notebook
# goes through the checks behind the [ledger](../docs/claims.md) and the evidence for the errata.
# Here $D = d_1 + d_2$, and $L = n / d_2$ is the number of measurements per column.

# %%
import pandas as pd

from mixnorm.studies.ledger import Paper
from mixnorm.studies.reading import figure, table

pd.set_option("display.max_colwidth", None)
claims = table("claims")
ledger = claims[claims["paper"] == Paper.LEE].fillna("")
ledger.groupby("as_printed")["claim"].agg("; ".join).to_frame()

# %% [markdown]
# ## The upper bounds
#
# All three say that the squared error is at most a constant times $\sqrt{rD/n}$, times the noise
# level once the noise leads. The constant is unknown, so a check can only ask whether error over
# rate stays bounded. That is a statement about the worst matrix in the ball, so each design
# recovers several: of exact rank, with uneven columns, with a tail, and faint ones of higher rank.
# There are far fewer measurements than entries, so least squares cannot keep up with the rate. No
# matrix shrinks with $n$, so neither can the zero estimate.

# %%
figure("rate_sketch")

# %%
figure("rate_entries")

# %%
figure("rate_dense")

# %% [markdown]
# ## The two quantities behind them
#
# Proposition 1.1 turns two properties of the design into an error bound. $\theta$ is the most that
# the measurements distort a squared length on the unit ball of $N$. It is a hard supremum, so it is
# bracketed: a local search from below, a certificate from above. $\Gamma$ is the mean of the
# largest correlation between the ball and pure noise.

# %%
figure("theta")

# %%
figure("gamma")

# %% [markdown]
# ## The sandwich
#
# With $\theta$ and $\Gamma$ measured, Proposition 1.1 has no unknown constant, and neither has
# Fano's bound. The estimator's risk must lie between them. Where the proposition is above the
# dotted line, the constraint alone promises more.

# %%
figure("sandwich")

# %% [markdown]
# ## Erratum: Theorem 1.3
#
# The theorem's bound grows with the square root of the number of columns. The risk of least squares
# on each column, $\sigma^2 d_1 / (L - d_1 - 1)$, does not grow at all. The two must cross.
# This needs the factor $\sqrt{d_2}$ that Theorem 1.2 puts on each measurement.

# %%
figure("counterexample")

# %% [markdown]
# ## Erratum: Lemma 7.4
#
# The proof of that theorem starts from a Kullback-Leibler divergence that lacks the factor $n$.
# Fano's inequality then says that members of the packing can hardly ever be told apart, even where
# maximum likelihood almost always names the right one.

# %%
figure("fano")

# %% [markdown]
# ## Constants that cannot be absolute
#
# Covering numbers and minimax risks cannot be simulated. But on some families both sides of a claim
# have closed forms, at any size, and the least constant that would make it true can be read off.

# %%
figure("forced_constants")

# %% [markdown]
# ## Statements with known constants, and their errata
#
# Inequalities between norms are run on random matrices and on those that make them tight. Programs
# are compared with an interior-point solver. Each also has a control: a wrong constant, formula or
# estimator, which the same comparisons must reject.

# %%
figure("identities")

# %% [markdown]
# ## The whole ledger for this paper

# %%
ledger[["claim", "as_printed", "printed_evidence", "as_corrected", "control", "control_result"]]

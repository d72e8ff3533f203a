"""The rules that turn results into outcomes: one per kind of claim, for both papers and all sizes.

exact        known constants                       every comparison must pass
bounds       an unknown constant                   the ratio to the rate must be modest and level
error_rates  an estimator's error                  the same, on the worst matrices
growth       an unknown constant, in closed form   no family may force it upwards
"""

# Override any of these with `--config name=value`. The studies' own settings are in config/.
size: quick # or full
seed: 0
results: results # a run writes to <results>/<size>/ and nowhere else
published: . # the tree that `publish` copies into and `redraw` reads
estimators: [] # your own, as module:function; each joins every comparison

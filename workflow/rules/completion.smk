"""Real tables: hide cells, then fill them by `recover`, the paper's norms and the usual imputers."""

completion = Group("completion")

completion.table(
    "completion",
    "trials:bundled_trials",
    settings={key: completion.settings[key] for key in ("hidden", "trials")},
    split={"table": completion.settings["tables"]},
    compares=True,
    minutes=20,
)
completion.figure("completion", "plots:draw_completion", tables=["completion"])
completion.notebook("completion")

if own_matrix := completion.settings["matrix"]:
    completion.table(
        "own_matrix",
        "trials:own_trials",
        settings={key: completion.settings[key] for key in ("matrix", "read", "trials")},
        split={"hidden": completion.settings["hidden"]},
        compares=True,
        after=[own_matrix],
        minutes=60,
        mem_mb=4000,
    )
    completion.figure("own_matrix", "plots:draw_completion", tables=["own_matrix"])
    completion.notebook("own_matrix")

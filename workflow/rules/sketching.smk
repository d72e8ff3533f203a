"""The mixed-norm estimator on random matrices: its error, and a race of its solvers."""

sketching = Group("sketching")

for sweep in ("measurements", "snr"):
    sketching.table(
        f"error_vs_{sweep}",
        "trials:run_trials",
        settings=sketching.settings[sweep],
        split={"columns": ["equal", "uneven"]},
        minutes=10,
    )
    sketching.figure(
        f"error_vs_{sweep}", f"error_plots:draw_error_vs_{sweep}", tables=[f"error_vs_{sweep}"]
    )

race = sketching.settings["race"]
race_solvers = ["factored", "ADMM", "SDP"]
race_instance = sketching.step("race_instance", "race:draw_instance", settings=race["instance"])
race_fit = sketching.step(
    "race_fit",
    "race:fit",
    inputs=[race_instance],
    settings=race["solve"],
    split={"solver": race_solvers},
    minutes=10,
    mem_mb=2000,
)
race_fits = expand(race_fit, solver=race_solvers)
sketching.table("race_results", "race:results", inputs=[race_instance, race_fits], small=True)
sketching.table("race_progress", "race:progress", inputs=[race_fits], small=True)
sketching.table(
    "race_printed",
    "race:run_printed",
    inputs=[race_instance, race_fit.format(solver="factored")],
    settings=race["printed"],
)
sketching.figure(
    "solver_race", "race_plot:draw_race", tables=["race_results", "race_progress", "race_printed"]
)
sketching.notebook("sketching")

"""The mixed norm against the nuclear norm and AltGDmin: phase diagrams, and section 1.3."""

comparison = Group("comparison")

comparison.table(
    "phase_diagrams",
    "phase:run_trials",
    settings=comparison.settings["phase"],
    split={"columns": ["equal", "uneven"], "method": ["paper", "mixed", "nuclear", "AltGDmin"]},
    minutes=10,
)
comparison.figure("phase_diagrams", "phase_plot:draw_phase_diagrams", tables=["phase_diagrams"])

comparison.table(
    "low_rank_models",
    "models:run_trials",
    settings=comparison.settings["models"]["common"],
    split={"sweep": comparison.settings["models"]["sweeps"]},
    minutes=10,
)
comparison.figure("low_rank_models", "models_plot:draw_models", tables=["low_rank_models"])
comparison.figure(
    "spikiness_and_incoherence", "models_plot:draw_incoherence", tables=["low_rank_models"]
)
comparison.notebook("comparison")

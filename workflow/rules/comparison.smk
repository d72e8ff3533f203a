"""The mixed norm against its rivals: phase diagrams, and section 1.3."""

comparison = Group("comparison")

comparison.table(
    "phase_diagrams",
    "phase:run_trials",
    settings=comparison.settings["phase"],
    split={"columns": ["equal", "uneven"]},
    compares=True,
    minutes=20,
)
comparison.figure("phase_diagrams", "phase_plot:draw_phase_diagrams", tables=["phase_diagrams"])

comparison.table(
    "low_rank_models",
    "models:run_trials",
    settings=comparison.settings["models"]["common"],
    split={"sweep": comparison.settings["models"]["sweeps"]},
    compares=True,
    minutes=10,
)
comparison.figure("low_rank_models", "models_plot:draw_models", tables=["low_rank_models"])
comparison.figure(
    "spikiness_and_incoherence", "models_plot:draw_incoherence", tables=["low_rank_models"]
)
comparison.claims("comparison", "verdicts:judge_section", tables=["low_rank_models"])
comparison.notebook("comparison")

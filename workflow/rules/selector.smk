"""Chen and Banerjee: the geometry of spectral norms, and the error of the Dantzig selector."""

selector = Group("selector")

selector.table(
    "spectral_identities", "identities:check_identities", settings=selector.settings["identities"]
)
selector.table(
    "spectral_geometry", "geometry:measure_geometry", settings=selector.settings["geometry"]
)
selector.table(
    "selector_curvature", "geometry:measure_curvature", settings=selector.settings["curvature"]
)
selector.table("selector_noise", "geometry:measure_noise", settings=selector.settings["noise"])
selector.table("selector_bound", "trials:run_bound", settings=selector.settings["bound"])
selector.table(
    "selector_rate",
    "rates:run_trials",
    settings=selector.settings["rate"],
    split={"norm": ["nuclear", "k-support"]},
    minutes=10,
    mem_mb=2000,
)
selector.table("selector_constants", "constants:forced_constants")
selector.table(
    "selector_spectra",
    "trials:run_spectra",
    settings=selector.settings["spectra"],
    compares=True,
    minutes=10,
)
selector.table(
    "selector_transition",
    "trials:run_transition",
    settings=selector.settings["transition"],
    split={"shape": list(selector.settings["transition"]["ranks"])},
    minutes=5,
)

selector.figure("spectral_identities", "geometry_plots:draw_identities", ["spectral_identities"])
selector.figure("spectral_geometry", "geometry_plots:draw_geometry", ["spectral_geometry"])
selector.figure(
    "selector_conditions",
    "geometry_plots:draw_conditions",
    ["selector_curvature", "selector_noise"],
)
for study in ("bound", "spectra", "transition"):
    selector.figure(f"selector_{study}", f"error_plots:draw_{study}", [f"selector_{study}"])
selector.figure("selector_constants", "geometry_plots:draw_constants", ["selector_constants"])
selector_examples = ["selector_rate", "spectral_geometry", "spectral_identities"]
selector.figure("selector_rate", "error_plots:draw_nuclear_rate", selector_examples[:2])
selector.figure("support_rate", "error_plots:draw_support_rate", selector_examples)

selector.claims(
    "selector",
    "verdicts:judge_all",
    tables=[
        "spectral_identities",
        "spectral_geometry",
        "selector_bound",
        "selector_curvature",
        "selector_noise",
        "selector_rate",
        "selector_transition",
        "selector_constants",
    ],
)
selector.notebook("selector")

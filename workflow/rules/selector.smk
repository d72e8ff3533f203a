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
selector.table("selector_rate", "trials:run_rate", settings=selector.settings["rate"], minutes=5)
selector.table(
    "selector_spectra", "trials:run_spectra", settings=selector.settings["spectra"], minutes=5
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
for study in ("bound", "rate", "spectra", "transition"):
    selector.figure(f"selector_{study}", f"error_plots:draw_{study}", [f"selector_{study}"])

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
    ],
)
selector.notebook("selector")

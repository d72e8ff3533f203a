"""Real input: sketch each pixel's spectrum in a hyperspectral image, then recover the image."""

pines = Group("pines")

scene = pines.step("pines_scene", "scene:load_scene", settings=pines.settings["sketch"])
on_scene = {"inputs": [scene], "minutes": 20, "mem_mb": 3000}
pines_estimates = [
    pines.step("pines_mixed", "estimates:mixed_norm", settings=pines.settings["mixed"], **on_scene),
    pines.step("pines_recover", "estimates:recovered", **on_scene),
    pines.step("pines_mean", "estimates:mean_spectrum", **on_scene),
]
for number, estimator in enumerate(RUN["estimators"]):
    pines_own = {"settings": {"estimator": estimator}, "after": ESTIMATOR_FILES, **on_scene}
    pines_estimates.append(pines.step(f"pines_own_{number}", "estimates:own", **pines_own))
pines_tables = ["pines_scores", "pines_pixels", "pines_spectra"]
for name in pines_tables:
    pines.table(name, f"summaries:{name}", inputs=[scene, pines_estimates], small=True)
pines.figure("indian_pines", "plots:draw_pines", tables=pines_tables)
pines.notebook("pines")

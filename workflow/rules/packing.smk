"""Lemma 7.1: build packings of the promised size, and check every member and every pair."""

packing = Group("packing")

by_case = {"case": list(packing.settings["cases"])}
packings = packing.step(
    "build_packing",
    "checks:build",
    settings={"alpha": packing.settings["alpha"]},
    split={"case": packing.settings["cases"]},
)
packing.table("packing_members", "checks:check_members", inputs=[packings], split=by_case)
packing.table("packing_distances", "checks:count_distances", inputs=[packings], split=by_case)

packing_tables = ["packing_members", "packing_distances"]
packing.figure("packing", "plots:draw_packing", tables=packing_tables)
packing.claims("packing", "verdicts:judge_packing", tables=packing_tables)
packing.notebook("packing")

"""The first paper's guarantees: rates, theta and Gamma, the lower bound, and exact statements."""

guarantees = Group("guarantees")

each_model = {"model": ["sketch", "entries", "dense"]}
guarantee_tables = {  # in the order that `judge_paper` takes them
    "rates": ("rates.trials:run_trials", each_model),
    "sandwich": ("minimax.sandwich:run_trials", None),
    "counterexample": ("minimax.counterexample:run_trials", None),
    "testing": ("minimax.testing:run_trials", None),
    "geometry": ("geometry.trials:run_trials", each_model),
    "embedding": ("geometry.embedding:run_trials", None),
    "identities": ("identities.trials:run_comparisons", None),
}
for study, (study_step, study_split) in guarantee_tables.items():
    guarantees.table(
        study,
        study_step,
        settings=guarantees.settings[study],
        split=study_split,
        minutes=15,
        mem_mb=2000,
    )
guarantees.table("forced_constants", "constants:forced_constants")

for rate_model in each_model["model"]:
    guarantees.figure(f"rate_{rate_model}", f"rates.plots:draw_{rate_model}_rates", ["rates"])
guarantees.figure("sandwich", "minimax.plots:draw_sandwich", ["sandwich"])
guarantees.figure("counterexample", "minimax.plots:draw_counterexample", ["counterexample"])
guarantees.figure("fano", "minimax.plots:draw_fano", ["testing"])
guarantees.figure("theta", "geometry.plots:draw_theta", ["geometry"])
guarantees.figure("gamma", "geometry.plots:draw_gamma", ["geometry"])
guarantees.figure("identities", "identities.plots:draw_identities", ["identities"])
guarantees.figure("forced_constants", "constants_plot:draw", ["forced_constants"])

guarantees.claims("guarantees", "claims:judge_paper", [*guarantee_tables, "forced_constants"])
guarantees.notebook("guarantees", also=["claims"])

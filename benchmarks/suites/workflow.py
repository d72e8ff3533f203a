"""The Snakemake workflow at its quick size, on two cores."""

import tempfile


def run(bench):
    with tempfile.TemporaryDirectory() as folder:
        config = ["--config", f"results={folder}", f"seed={bench.seed}"]

        def snakemake(case, *targets):
            arguments = ["snakemake", *targets, "--cores", 2, *config]
            return bench.command("workflow", case, "2 cores", arguments, "workflow")

        whole = snakemake("quick size, every study")
        bench.target("quick workflow, minutes", whole.seconds / 60, at_most=10)
        snakemake("the same again, with nothing to do")
        snakemake("redraw every figure from the committed tables", "redraw")

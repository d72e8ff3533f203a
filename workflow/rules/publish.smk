"""What spans the groups: their targets, the ledger, the report, `publish` and `redraw`."""

LEDGER = [table_path("claims"), f"{RESULTS}/docs/claims.md"] if CLAIMS else []
REPORT = [f"{RESULTS}/docs/report.html"] if CLAIMS else []


for group_name, group_targets in TARGETS.items():

    rule:
        name:
            group_name
        input:
            CONFIG_COPY,
            group_targets,


add_rule(
    "config_copy",
    "settings:as_yaml",
    [CONFIG_COPY],
    settings={key: RUN[key] for key in ("size", "seed", "estimators")} | {"groups": GROUPS},
    local=True,
)

if CLAIMS:
    add_rule("table_claims", "ledger:collect", [LEDGER[0]], [CLAIMS], small=True)
    add_rule("ledger", "report.claims_page:as_markdown", [LEDGER[1]], [LEDGER[0]], small=True)
    add_rule(
        "report",
        "report.site:as_html",
        REPORT,
        [[LEDGER[1], "docs/errata.md", "docs/theory.md"]],
        settings={
            "results": str(RESULTS),
            "figures": {name: drawing["tables"] for name, drawing in DRAWINGS.items()},
            "provenance": {"size": RUN["size"]} | provenance(Path(workflow.basedir)),
        },
        after=[CONFIG_COPY, *(figure_paths(name)[0] for name in DRAWINGS)],
        small=True,
    )


rule publish:
    """Copy the full run's figures, tables, notebooks, ledger and report into the repository."""
    localrule: True
    input:
        files_to_publish,
    log:
        f"{RESULTS}/logs/publish.log",
    params:
        results=str(RESULTS),
        tree=RUN["published"],
    resources:
        runtime=2,
        mem_mb=500,
    shell:
        "python -m mixnorm.studies.publish {params.results:q} {params.tree:q} {input:q} 2> {log:q}"


rule redraw:
    """Draw every figure again from the published tables, into <results>/redrawn/."""
    localrule: True
    log:
        f"{RUN['results']}/redrawn/redraw.log",
    params:
        drawings=lambda wildcards: json.dumps(DRAWINGS),
        tables=f"{RUN['published']}/figures/data",
        folder=f"{RUN['results']}/redrawn",
    resources:
        runtime=5,
        mem_mb=1000,
    shell:
        "python -m mixnorm.studies.redraw {params.drawings:q} {params.tables:q} {params.folder:q}"
        " 2> {log:q}"

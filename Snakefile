"""Replicate both papers: `snakemake` for the quick size, `snakemake --config size=full` for all."""


configfile: "workflow/config.yaml"


include: "workflow/rules/common.smk"


for group_name in GROUPS:

    include: f"workflow/rules/{group_name}.smk"


include: "workflow/rules/publish.smk"
include: "workflow/rules/declared.smk"


rule all:
    """Every table, figure and notebook, and the claims ledger."""
    default_target: True
    input:
        everything(),

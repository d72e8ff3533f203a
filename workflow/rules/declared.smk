"""One rule for each step that the rules files declared."""

for declared_name, declared in DECLARED.items():

    rule:
        name:
            declared_name
        input:
            data=declared.data,
            after=declared.after,
            code=declared.code,
        output:
            declared.outputs,
        log:
            f"{RESULTS}/logs/{declared.pattern}.log",
        params:
            call=declared.call,
        threads: declared.threads
        priority: declared.minutes  # long jobs first, so that none is left to run alone
        resources:
            runtime=declared.minutes,
            mem_mb=declared.mem_mb,
        group:
            "small" if declared.small else None
        localrule: declared.local
        message:
            declared.pattern.replace("{", "{wildcards.")
        shell:
            "python -m mixnorm.studies.step {params.call:q} {output:q} > {log:q} 2>&1"

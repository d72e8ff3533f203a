"""The settings, and the means by which a group's rules file declares its studies."""

import json
from pathlib import Path
from types import SimpleNamespace

from mixnorm.core.process import skip_address_grammar, spare_the_collector

spare_the_collector()
skip_address_grammar()

from mixnorm.studies.report.provenance import provenance
from mixnorm.studies.settings import ConfigError, estimator_files, load_settings
from mixnorm.studies.sources import source_files

try:
    RUN, GROUPS = load_settings(config, Path(workflow.basedir, "workflow"))
    ESTIMATOR_FILES = estimator_files(RUN["estimators"])
except ConfigError as error:
    raise WorkflowError(str(error)) from None

# figures/, notebooks/ and docs/ are laid out as in the repository, so that a notebook finds its
# tables by the same relative path before and after it is published.
RESULTS = Path(RUN["results"], RUN["size"])
CONFIG_COPY = f"{RESULTS}/figures/data/config.yaml"

DECLARED = {}
TARGETS = {name: [] for name in GROUPS}
DRAWINGS = {}
CLAIMS = []


def table_path(name):
    return f"{RESULTS}/figures/data/{name}.csv"


def figure_paths(name):
    return [f"{RESULTS}/figures/{name}.{suffix}" for suffix in ("png", "pdf")]


def add_rule(
    name,
    function,
    outputs,
    inputs=(),
    settings=None,
    split=None,
    after=(),
    minutes=2,
    mem_mb=1000,
    threads=1,
    small=False,
    local=False,
    compares=False,
):
    """Declare a step, which calls `function` ("module:name") through mixnorm.studies.step.

    Each item of `inputs`, a path or a list of paths, becomes one positional argument. `split` maps
    each wildcard to a list of values, or to a dict from values to their own further settings.
    `after` names files that must exist first but are not arguments. A step that `compares` methods
    also gets `estimators`, the names of the reader's own.

    On a cluster, `local` jobs are not submitted, and `small` ones share an allocation. Only other
    small jobs may need a small job's output: the allocation would otherwise wait for itself.
    """
    if name in DECLARED:
        raise WorkflowError(f"Two rules are called {name}. All groups share one set of names.")
    split = split or {}
    if compares:
        settings = {"estimators": RUN["estimators"], **(settings or {})}
        after = [*after, *ESTIMATOR_FILES]
    step_module = f"mixnorm.studies.{function.partition(':')[0]}"

    def describe_call(wildcards):
        chosen = {
            key: next(value for value in values if str(value) == wildcards[key])
            for key, values in split.items()
        }
        attached = {}
        for key, value in chosen.items():
            if isinstance(split[key], dict):
                attached |= split[key][value]
        call = {
            "function": f"mixnorm.studies.{function}",
            "name": [name, *map(str, chosen.values())],
            "seed": RUN["seed"],
            "inputs": [
                [path.format(**chosen) for path in item]
                if isinstance(item, list)
                else item.format(**chosen)
                for item in inputs
            ],
            "settings": {**(settings or {}), **attached, **chosen},
        }
        return json.dumps(call)

    DECLARED[name] = SimpleNamespace(
        data=list(flatten(list(inputs))),
        after=list(after),
        code=source_files("mixnorm.studies.step", step_module),
        outputs=outputs,
        pattern=job_pattern(name, split),
        call=describe_call,
        threads=threads,
        minutes=minutes,
        mem_mb=mem_mb,
        small=small,
        local=local,
    )


def job_pattern(name, split):
    return Path(name, *(f"{key}={{{key}}}" for key in split)).as_posix()


def everything():
    return [CONFIG_COPY, *flatten(list(TARGETS.values())), *LEDGER, *REPORT]


def files_to_publish(wildcards):
    if Path(RUN["published"]).resolve() == Path.cwd() and (RUN["size"] != "full" or "only" in RUN):
        raise WorkflowError(
            "Only a whole full run is published: use `snakemake publish --config size=full`."
        )
    return [path for path in everything() if not path.startswith(f"{RESULTS}/steps/")]


class Group:
    """One rules file's studies. Functions are named "module:function" within studies/<name>/."""

    def __init__(self, name):
        self.name = name
        self.settings = GROUPS[name]
        self.targets = TARGETS[name]

    def step(self, name, function, suffix=".npz", split=None, **options):
        """Make one intermediate file per combination of `split`; return their path pattern."""
        pattern = f"{RESULTS}/steps/{job_pattern(name, split or {})}{suffix}"
        add_rule(name, f"{self.name}.{function}", [pattern], split=split, **options)
        return pattern

    def table(self, name, function, split=None, **options):
        """Make a published tidy table, from one job per combination of `split`; return its path."""
        path = table_path(name)
        if split:
            pattern = self.step(f"rows_{name}", function, ".csv", split, **options)
            parts = expand(pattern, **{key: list(values) for key, values in split.items()})
            add_rule(f"table_{name}", "tables:unchanged", [path], [parts], local=True)
        else:
            add_rule(f"table_{name}", f"{self.name}.{function}", [path], **options)
        self.targets.append(path)
        return path

    def figure(self, name, function, tables):
        """Draw a figure, as PNG and PDF, from the named tables and nothing else."""
        DRAWINGS[name] = {"function": f"{self.name}.{function}", "tables": tables}
        add_rule(
            f"figure_{name}",
            f"{self.name}.{function}",
            figure_paths(name),
            [table_path(table) for table in tables],
            after=[ancient(CONFIG_COPY)],
            small=True,
        )
        self.targets.extend(figure_paths(name))

    def claims(self, name, function, tables):
        """Add the `Claim`s that `function` derives from the named tables to the ledger."""
        inputs = [table_path(table) for table in tables]
        path = self.step(f"claims_{name}", function, ".csv", inputs=inputs, small=True)
        CLAIMS.append(path)
        self.targets.append(path)

    def notebook(self, name, also=()):
        """Execute workflow/notebooks/<name>.py after all that the group has declared so far.

        `also` names other tables that it reads, such as "claims", the whole ledger.
        """
        path = f"{RESULTS}/notebooks/{name}.ipynb"
        source = f"workflow/notebooks/{name}.py"
        add_rule(
            f"notebook_{name}",
            "notebooks:execute",
            [path],
            [source],
            settings={"folder": f"{RESULTS}/notebooks"},
            after=[*self.targets, *map(table_path, also), *source_files(Path(source))],
            small=True,
        )
        self.targets.append(path)

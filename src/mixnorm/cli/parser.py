"""The commands, their options and their help."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any, NoReturn

from mixnorm import __version__
from mixnorm.cli.values import axis_order, byte_count, column_range, real_number, whole_number

_EXAMPLES = {
    "complete": """\
  mixnorm complete table.csv -o filled.csv --report report.html
  mixnorm complete survey.xlsx -o filled.xlsx --exclude age --missing=-999
  mixnorm complete ratings.dat --predict pairs.dat -o predictions.csv
""",
    "sketch": """\
  mixnorm sketch matrix.npy --per-column 20 --seed 0 -o sketch.npz
  mixnorm sketch matrix.zarr --columns 0:500000 -o first.npz
  mixnorm sketch second-half.npy --first-column 500000 -o second.npz
""",
    "merge": """\
  mixnorm merge first.npz second.npz -o sketch.npz
""",
    "recover": """\
  mixnorm recover sketch.npz -o matrix.npy
  mixnorm recover own.mat --axes measurement,row,column -o matrix.mat
  mixnorm recover sketch.npz -o matrix.zarr --memory 2GB --checkpoint state.npz
  mixnorm recover sketch.npz -o matrix.zarr --scheduler tcp://127.0.0.1:8786
""",
}
_EXIT_CODES = """
exit codes:
  0 done, 1 input refused, 2 wrong usage, 3 disk, memory or scheduler failed,
  130 interrupted
"""
_OWN_MEASUREMENTS = """
Your own measurements go in a .npz or .mat file, as real arrays named A and y:
  column sketch   A (columns, measurements, rows), y (columns, measurements),
                  y[j] = A[j] @ M[:, j]; an optional `mask` is shaped like y
  dense           A (measurements, rows, columns), y[k] = sum(A[k] * M)"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"mixnorm: {message} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    first_examples = "".join(text.splitlines(keepends=True)[0] for text in _EXAMPLES.values())
    parser = _Parser(
        prog="mixnorm",
        description="Fill the holes of a table, or recover a matrix from sketches of its columns.",
        epilog=f"examples:\n{first_examples}{_EXIT_CODES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"mixnorm {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, add_options, purpose, details in (
        ("complete", _complete, "fill the holes of a table, or predict chosen cells", ""),
        ("sketch", _sketch, "keep a few random projections of each column of a matrix", ""),
        ("merge", _merge, "join sketches of adjoining column ranges", ""),
        ("recover", _recover, "estimate a matrix from its sketch", f"\n{_OWN_MEASUREMENTS}"),
    ):
        command = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose.capitalize()}.{details}",
            epilog=f"examples:\n{_EXAMPLES[name]}{_EXIT_CODES}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        add_options(command)
        command.add_argument("--json", action="store_true", help="print one JSON object")
        command.add_argument("-q", "--quiet", action="store_true", help="print only warnings")
    return parser


def _file(group: Any, *flags: str, help: str, required: bool = False) -> None:
    group.add_argument(*flags, type=Path, metavar="FILE", help=help, required=required)


def _seed(command: argparse.ArgumentParser, purpose: str) -> None:
    command.add_argument(
        "--seed", type=whole_number(0), default=0, metavar="N", help=f"{purpose} (default: 0)"
    )


def _variable(group: Any) -> None:
    group.add_argument("--variable", metavar="NAME", help="which array of a .mat, .npz or Zarr")


def _estimation(command: argparse.ArgumentParser) -> None:
    _file(command, "--report", help="write an HTML page on how far to trust the result")
    _file(command, "--stderr", help="write the standard error of each estimate")
    command.add_argument(
        "--max-time",
        type=real_number(or_zero=False),
        metavar="SECONDS",
        help="stop fitting after about this long and keep the best so far",
    )
    _seed(command, "draws the hold-out")


def _complete(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "input", type=Path, help="CSV or other text, .xlsx, .parquet, .npy, .npz, .mtx, .mat, Zarr"
    )
    _file(command, "-o", "--output", required=True, help="its extension sets the format")
    _file(command, "--predict", help="(row id, column id) pairs; write a line for each")
    _estimation(command)
    add = (reading := command.add_argument_group("to overrule how the file is read")).add_argument
    add("--layout", choices=("wide", "long"), help="a row to a line, or (row, column, value)")
    listed: dict[str, Any] = {"action": "append", "default": [], "metavar": "LIST"}
    add(
        "--columns",
        **listed,
        help="the columns to model, by name or position from 1, as in jan,feb or 2:9; "
        "with --layout long: row id, column id, value",
    )
    add("--exclude", **listed, help="columns to pass through unmodelled")
    add("--missing", **listed, help="more marks for a hole, as in --missing=-999,unknown")
    add("--header", action=argparse.BooleanOptionalAction, help="whether there is a header")
    add("--decimal", choices=("point", "comma"), help="the decimal mark")
    add("--encoding", default="utf-8", metavar="NAME", help="of a text file (default: utf-8)")
    add("--sheet", metavar="NAME", help="which sheet of a workbook")
    _variable(reading)


def _sketch(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("input", type=Path, help="a matrix with no holes; .npy and Zarr are read by blocks")
    _file(command, "-o", "--output", required=True, help="a .npz file; it keeps the seed, not A")
    add(
        "--per-column",
        type=whole_number(1),
        default=20,
        metavar="L",
        help="measurements of each column (default: 20)",
    )
    _seed(command, "of the projections; the same for all pieces of a matrix")
    add(
        "--noise",
        type=real_number(or_zero=True),
        default=0.0,
        metavar="SIGMA",
        help="add Gaussian noise to each measurement",
    )
    add(
        "--columns",
        type=column_range,
        default=(0, None),
        metavar="START:STOP",
        help="only these columns of the file, counted from 0, STOP left out",
    )
    add(
        "--first-column",
        type=whole_number(0),
        default=0,
        metavar="N",
        help="the file is a piece of a larger matrix, and begins at its column N",
    )
    _variable(command)


def _merge(command: argparse.ArgumentParser) -> None:
    command.add_argument("inputs", nargs="+", type=Path, metavar="sketch", help="in any order")
    _file(command, "-o", "--output", required=True, help="a .npz file")


def _recover(command: argparse.ArgumentParser) -> None:
    command.add_argument("input", type=Path, help="a sketch, or A and y in a .npz or .mat file")
    _file(command, "-o", "--output", help="the matrix; .npy, .npz and .zarr are written by blocks")
    _file(command, "--save", help="the factors as .npz, for mixnorm.Recovery.load")
    _estimation(command)
    command.add_argument(
        "--axes", type=axis_order, metavar="ORDER", help="of your A, as in measurement,row,column"
    )
    add = (large := command.add_argument_group("for large sketches")).add_argument
    add(
        "--memory",
        type=byte_count,
        metavar="SIZE",
        help="for cached projections, in each process (default: 1GB)",
    )
    _file(large, "--checkpoint", help="save progress here, and resume from it")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")

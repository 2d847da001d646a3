"""`joinlab why`: the reason for each join strategy in a query."""

import argparse
from pathlib import Path

from joinlab.cli.shared import add_lab_arguments, running_lab, show
from joinlab.errors import LabError

HELP = "Explain which strategy Spark picks for each join, and why"

_LARGEST_FILE = 2**22


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "query",
        metavar="NAME|FILE.sql",
        help="a file with one query, a named comparison (star), or one of its variants (star/SMJ)",
    )
    parser.add_argument(
        "--run",
        action="store_true",
        help="run it too, to add the built sizes and what adaptive execution changed",
    )
    add_lab_arguments(parser)


def main(args: argparse.Namespace) -> int:
    from joinlab.compare.named import named_variant

    path = Path(args.query)
    if path.suffix.lower() == ".sql" or path.is_file():
        query, conf = _read(path), dict(args.conf)
    else:
        variant = named_variant(args.query)
        query, conf = str(variant.query), {**variant.conf, **dict(args.conf)}
    with running_lab(args) as lab:
        show(lab.why(lab.run(query, conf)) if args.run else lab.why(query, conf), args)
    return 0


def _read(path: Path) -> str:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise LabError(f"{path} is over 4 MiB, which is too large for one query.")
        sql = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise LabError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise LabError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    if not sql.strip():
        raise LabError(f"{path} is empty.")
    return sql

"""What the commands that need a cluster have in common."""

import argparse
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from joinlab.lab import Lab


def add_lab_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--conf",
        action="append",
        default=[],
        type=_setting,
        metavar="KEY=VALUE",
        help="a Spark SQL setting for the query; may be repeated",
    )
    parser.add_argument(
        "--scale", type=float, default=1, help="1 is two million orders (default: %(default)s)"
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of text")


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write {text!r} as KEY=VALUE")
    return key.strip(), value.strip()


@contextmanager
def running_lab(args: argparse.Namespace, conf: dict[str, str] | None = None) -> Iterator["Lab"]:
    from joinlab.lab import start

    lab = start(scale=args.scale, conf=conf)
    try:
        yield lab
    finally:
        lab.stop()


def show(result: Any, args: argparse.Namespace) -> None:
    print(json.dumps(result.to_dict(), indent=2) if args.json else result)

"""`joinlab compare`: one of the named comparisons, in a terminal."""

import argparse

from joinlab.cli.shared import add_lab_arguments, running_lab, show

HELP = "Run one query several ways, check the rows and compare the costs"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name",
        nargs="?",
        default="star",
        metavar="NAME",
        help="star (the default), wide-broadcast, skew or range",
    )
    parser.add_argument("--repeats", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--executor-memory", metavar="SIZE", help="the heap, such as 768m")
    parser.add_argument("--collector", help="Parallel (the default), G1 or Serial")
    add_lab_arguments(parser)


def main(args: argparse.Namespace) -> int:
    from joinlab.compare.named import named

    spec = named(args.name)
    memory = args.executor_memory or spec.executor_memory
    # Started at the right size, the executors need not be replaced.
    with running_lab(args, {"spark.executor.memory": memory} if memory else None) as lab:
        result = lab.compare(
            args.name,
            dict(args.conf),
            repeats=args.repeats,
            executor_memory=memory,
            collector=args.collector,
        )
    show(result, args)
    return 1 if result.same_rows is False else 0

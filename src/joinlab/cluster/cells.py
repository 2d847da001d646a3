"""Gives a notebook's cells the cluster while they run, even those that only use `spark`."""

from collections.abc import Callable

from joinlab.cluster.turns import Turns
from joinlab.progress import ipython


def guard_cells(turns: Turns) -> Callable[[], None]:
    """Starts guarding, with the cell that is running now. Returns the function that stops it."""
    shell = ipython()
    if shell is None:
        return lambda: None
    holding = False

    def enter(_: object = None) -> None:
        nonlocal holding
        if not holding:
            holding = True
            turns.hold()

    def leave(_: object = None) -> None:
        nonlocal holding
        if holding:  # IPython reports the end of an empty cell, but not its start
            holding = False
            turns.release()

    def stop() -> None:
        shell.events.unregister("pre_run_cell", enter)
        shell.events.unregister("post_run_cell", leave)
        leave()

    shell.events.register("pre_run_cell", enter)
    shell.events.register("post_run_cell", leave)
    enter()
    return stop

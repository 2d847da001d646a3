"""Decides who has the cluster. GC time is JVM-wide, so only one measurement runs at a time.

The learner always goes first: a cell, or a call from Python, cancels a widget's work and puts
the learner's executors back. Widgets carry on when it ends.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from joinlab.cluster.jobs import Cancelled


class Turns:
    def __init__(self, restore: Callable[[], None]) -> None:
        self._restore = restore
        self._state = threading.Condition()
        self._learners = 0
        self._widget: threading.Event | None = None
        self._cluster = threading.RLock()

    def hold(self) -> None:
        """Stops widgets until `release`. Does not wait for their work to wind down."""
        with self._state:
            self._learners += 1
            if self._widget:
                self._widget.set()
            self._restore()

    def release(self) -> None:
        with self._state:
            self._learners -= 1
            self._state.notify_all()

    @contextmanager
    def learner(self) -> Iterator[None]:
        try:
            self.hold()
            with self._cluster:
                yield
        finally:
            self.release()

    @contextmanager
    def widget(self, cancel: threading.Event, prepare: Callable[[], None]) -> Iterator[None]:
        """Waits until the cluster is free, then calls `prepare`. A learner sets `cancel`."""
        with self._state:
            while (self._learners or self._widget) and not cancel.is_set():
                self._state.wait(0.1)
            if cancel.is_set():
                raise Cancelled
            prepare()  # under the lock, so that a learner's restore always comes after it
            self._widget = cancel
        try:
            with self._cluster:
                yield
        finally:
            with self._state:
                self._widget = None
                self._state.notify_all()

"""Background work where only the newest request matters."""

import threading
from collections.abc import Callable


class Ticket:
    """One request. `cancel` interrupts its current attempt; `stale` means never try again."""

    def __init__(self) -> None:
        self.cancel = threading.Event()
        self.stale = False

    def retire(self) -> None:
        self.stale = True
        self.cancel.set()

    def renew(self) -> bool:
        """Readies the ticket for another attempt, and says whether one is still wanted."""
        self.cancel.clear()
        return not self.stale


class Latest:
    """Runs one request at a time on a thread. A new one retires every earlier one."""

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self._on_error = on_error
        self._lock = threading.Lock()
        self._ticket = Ticket()
        self._next: Callable[[Ticket], None] | None = None
        self.idle = threading.Event()
        self.idle.set()

    def submit(self, work: Callable[[Ticket], None] | None) -> None:
        """None only retires what went before."""
        with self._lock:
            self._ticket.retire()
            self._ticket, self._next = Ticket(), work
            if work and self.idle.is_set():
                self.idle.clear()
                threading.Thread(target=self._serve, name="joinlab-widget", daemon=True).start()

    def _serve(self) -> None:
        while True:
            with self._lock:
                ticket, work, self._next = self._ticket, self._next, None
                if work is None:
                    self.idle.set()
                    return
            try:
                work(ticket)
            except Exception as error:
                if not ticket.stale:
                    self._on_error(error)

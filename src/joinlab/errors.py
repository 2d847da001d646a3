"""The one exception that Join Lab raises for things a user can mend."""


class LabError(Exception):
    """Says what happened and what to do, in a sentence or two."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a stack of frames that the learner did not write.
        return [f"{type(self).__name__}: {self}"]

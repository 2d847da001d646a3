"""When each executor ran each task."""

from collections import defaultdict

import altair as alt
import humanize

from joinlab.charts import theme, vega
from joinlab.charts.svg import Block
from joinlab.runs.model import Run

_OTHER = {"read a table": "#b7bfc9", "other work": "#dde1e6"}
_GC, _FAILED = "garbage collection", "failed"
_WIDTH = 700


def _stage_work(run: Run) -> dict[int, str]:
    """What each stage is for: the join that it runs, or else whether it reads a table."""
    stage_of = {task.task: task.stage for task in run.task_records}
    work = {task.stage: "read a table" for task in run.task_records if task.input_rows}
    for operator in run.final_plan.walk():
        if join := operator.join:
            for metric in operator.metrics.values():
                work |= {stage_of[task]: join.strategy for task in metric.by_task}
    return work


def timeline(run: Run) -> Block:
    work, span = _stage_work(run), max(task.end for task in run.task_records)
    free_at: dict[str, list[float]] = defaultdict(list)
    bars = []
    for task in sorted(run.task_records, key=lambda task: task.start):
        # Spark does not say which core ran a task. Any that had about finished will do.
        cores = free_at[task.executor]
        most = run.executors.cores if run.executors else len(run.task_records)
        if len(cores) < most and all(end > task.start for end in cores):
            cores.append(0)
        core = cores.index(min(cores))
        cores[core] = task.end
        count = task.shuffle_rows or task.input_rows
        roomy = count and (task.end - task.start) / span * _WIDTH > 62
        bars.append(
            {
                "lane": f"executor {task.executor}" + (f", core {core + 1}" if most > 1 else ""),
                "start": task.start,
                "end": task.end,
                "gc_end": min(task.end, task.start + task.gc_seconds),
                "work": _FAILED if task.failed else work.get(task.stage, "other work"),
                "rows": f"{humanize.metric(count, precision=2).replace(' ', '')} rows"
                if roomy
                else "",
            }
        )
    used = {bar["work"] for bar in bars} | {_GC}
    palette = _OTHER | theme.COLOURS | {_FAILED: theme.ALARM, _GC: theme.GC}
    shown = {name: colour for name, colour in palette.items() if name in used}
    base = alt.Chart(vega.rows(bars)).encode(
        x=alt.X("start:Q", title="seconds since the query started", scale=alt.Scale(nice=False)),
        y=alt.Y("lane:N", title=None, axis=alt.Axis(ticks=False, domain=False)),
    )
    tasks = base.mark_bar(height=24, stroke="white", strokeWidth=0.7, opacity=0.75).encode(
        x2="end:Q",
        color=alt.Color("work:N", scale=alt.Scale(domain=list(shown), range=list(shown.values()))),
    )
    pauses = base.mark_bar(height=5, yOffset=9.5, color=theme.GC).encode(x2="gc_end:Q")
    labels = base.mark_text(align="left", dx=4, dy=-2, fontSize=10).encode(text="rows:N")
    title = alt.Title(
        "Tasks on each executor", subtitle="One bar is one task. In a gap, the executor waits."
    )
    return vega.render(
        alt.layer(tasks, pauses, labels).properties(title=title, width=_WIDTH, height=alt.Step(30))
    )

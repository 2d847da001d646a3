"""Folds Spark's listener events into Runs. Every measurement comes through here."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from joinlab.runs.model import Run, Task
from joinlab.runs.plan import Metric, Operator

Event = Mapping[str, Any]

# The log repeats the original's subtree under these, which would count its joins and bytes twice.
_REUSED = ("ReusedExchange", "ReusedSubquery")
# Runs get saved and shared, and where the files were is nobody else's business.
_LOCATION = re.compile(r" Location: .*?,(?= PartitionFilters)")


@dataclass
class _Execution:
    start: Event
    final_plan: Event
    last_time: int
    error: str | None = None
    tasks: list[Task] = field(default_factory=list)
    by_task: dict[int, dict[int, int]] = field(default_factory=lambda: defaultdict(dict))
    on_driver: dict[int, tuple[int, ...]] = field(default_factory=dict)

    def add_task(self, event: Event) -> None:
        info = event["Task Info"]
        task = _task(event, self.start["time"])
        self.tasks.append(task)
        if task.failed:
            return
        for update in info.get("Accumulables", ()):
            if update.get("Metadata") == "sql":
                self.by_task[update["ID"]][task.task] = int(update["Update"])

    def add_driver_metrics(self, event: Event) -> None:
        # One event can hold many values of a metric; a later event replaces them all.
        values = defaultdict(list)
        for metric_id, value in event["accumUpdates"]:
            values[metric_id].append(value)
        self.on_driver |= {metric_id: tuple(found) for metric_id, found in values.items()}

    def operator(self, node: Event) -> Operator:
        name, detail = node["nodeName"].strip(), _LOCATION.sub("", node["simpleString"])
        if name in _REUSED:
            return Operator(name, detail)
        metrics = {
            metric["name"]: Metric(
                metric["metricType"],
                self.by_task.get(metric["accumulatorId"], {}),
                self.on_driver.get(metric["accumulatorId"], ()),
            )
            for metric in node["metrics"]
        }
        children = tuple(self.operator(child) for child in node["children"])
        return Operator(name, detail, children, metrics)

    def run(self) -> Run:
        return Run(
            label=self.start["description"],
            timings=((self.last_time - self.start["time"]) / 1000,),
            first_plan=self.operator(self.start["sparkPlanInfo"]),
            final_plan=self.operator(self.final_plan),
            task_records=tuple(self.tasks),
            settings=dict(self.start.get("modifiedConfigs", {})),
            error_detail=self.error,
        )


def _task(event: Event, origin: int) -> Task:
    info, metrics = event["Task Info"], event.get("Task Metrics") or {}
    read = metrics.get("Shuffle Read Metrics", {})
    busy = metrics.get("Executor Run Time", 0) + metrics.get("Executor Deserialize Time", 0)
    return Task(
        task=info["Task ID"],
        stage=event["Stage ID"],
        partition=info["Index"],
        executor=info["Executor ID"],
        start=(info["Launch Time"] - origin) / 1000,
        end=(info["Finish Time"] - origin) / 1000,
        seconds=busy / 1000,
        gc_seconds=metrics.get("JVM GC Time", 0) / 1000,
        input_rows=metrics.get("Input Metrics", {}).get("Records Read", 0),
        shuffle_rows=read.get("Total Records Read", 0),
        shuffle_read_bytes=read.get("Local Bytes Read", 0) + read.get("Remote Bytes Read", 0),
        shuffle_write_bytes=metrics.get("Shuffle Write Metrics", {}).get(
            "Shuffle Bytes Written", 0
        ),
        spill_bytes=metrics.get("Disk Bytes Spilled", 0),
        failed=event["Task End Reason"]["Reason"] != "Success",
    )


def read_events(events: Iterable[Event], job_group: str | None = None) -> list[Run]:
    """One Run for each SQL execution, or for each one of that job group, in order of starting."""
    executions: dict[int, _Execution] = {}
    by_stage: dict[int, _Execution] = {}
    for event in events:
        kind = event["Event"].rpartition(".")[2].removeprefix("SparkListener")
        if kind == "SQLExecutionStart":
            if job_group in (None, event.get("jobGroupId")):
                executions[event["executionId"]] = _Execution(
                    event, event["sparkPlanInfo"], event["time"]
                )
        elif kind == "JobStart":
            owner = int(event.get("Properties", {}).get("spark.sql.execution.id", -1))
            if owner in executions:
                by_stage |= dict.fromkeys(event["Stage IDs"], executions[owner])
        elif kind == "TaskEnd":
            if event["Stage ID"] in by_stage:
                by_stage[event["Stage ID"]].add_task(event)
        elif execution := executions.get(event.get("executionId", -1)):
            if kind == "SQLAdaptiveExecutionUpdate":
                execution.final_plan = event["sparkPlanInfo"]
            elif kind == "DriverAccumUpdates":
                execution.add_driver_metrics(event)
            elif kind == "SQLExecutionEnd":
                execution.last_time = event["time"]
                execution.error = event.get("errorMessage") or None
    return [execution.run() for execution in executions.values()]

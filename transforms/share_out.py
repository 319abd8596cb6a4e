"""Spreads the work that one element calls for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import apache_beam as beam

from dialogrank.transforms.dataclass_transform import DataclassTransform


@dataclass
class ShareOut(DataclassTransform):
    """Spreads over the workers the tasks that one element calls for. A `Reshuffle` would take far longer to set up.

    Input: one element. Output: all that `work(task, element)` gives, for each of `tasks(element)`.
    """

    tasks: Callable[[Any], Iterable]
    work: Callable[[Any, Any], Iterable]
    output_type: Any

    def expand(self, single: beam.PCollection) -> beam.PCollection:
        work = beam.FlatMap(_work, self.work, beam.pvalue.AsSingleton(single)).with_output_types(self.output_type)
        return single | "List" >> beam.FlatMap(_numbered, self.tasks) | "Spread" >> beam.GroupByKey() | "Work" >> work


def _numbered(element: Any, tasks: Callable) -> Iterable[tuple[int, Any]]:
    return enumerate(tasks(element))


def _work(numbered: tuple[int, Iterable], work: Callable, element: Any) -> Iterable:
    (task,) = numbered[1]
    return work(task, element)

"""Render the results as Markdown: one table, the overall mean and the machine description."""

import math
import os
import platform
import re
from importlib.metadata import version
from pathlib import Path
from statistics import median

from benchmarks.results import (
    BOLTPROXY,
    CLIENTS,
    FOOTPRINT,
    LEAN,
    MAX_RATIO,
    SERVERS,
    WORKLOAD_CLASSES,
    compute_class_ratio,
    compute_overall_ratio,
    group_by_class,
)

_LEGEND = """\
Times are median / p99 in milliseconds; with under 100 runs, p99 is the slowest. A ratio is Neo4j's
median over boltproxy's (with many clients, the mean), and targets are judged through the lean
client. A class's ratio is the geometric mean of its topics. A server that "fails" or "differs" from
Neo4j gets no time. "Proxy + PostgreSQL" is boltproxy's mean processor time for a lean query. Each
server starts on an empty directory, and Neo4j's start includes compiling its one-file launcher."""


def render_markdown(rows):
    columns = [f"{name}, {client}" for client in CLIENTS for name in (*SERVERS, "ratio")]
    lines = [["Class", "Workload", "Runs", *columns, "Proxy + PostgreSQL", "Target"]]
    lines.append(["---", "---", *["--:"] * (len(columns) + 2), "---"])
    for workload_class, class_rows in group_by_class(rows).items():
        ratios = [compute_class_ratio(class_rows, client) for client in CLIENTS]
        cells = [cell for ratio in ratios for cell in (*[""] * len(SERVERS), _format_ratio(ratio))]
        cells = [
            workload_class.title,
            "",
            "",
            *cells,
            "",
            _format_target_status(ratios[0], workload_class.target),
        ]
        lines.append([cell and f"**{cell}**" for cell in cells])
        lines += (_format_row(row, workload_class.target) for row in class_rows)
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return "\n\n".join((table, _format_overall_mean(rows), _LEGEND))


def describe_machine():
    processor = re.search(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[1]
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{len(os.sched_getaffinity(0))} cores of {processor or platform.machine()}, "
        f"{memory:.0f} GiB, {platform.system()} {platform.release()}, "
        f"Python {platform.python_version()}. boltproxy {version('boltproxy')}, "
        f"Neo4j 5.26 Community, ArcadeDB {version('arcadedb-jvm')}, "
        f"Python driver {version('neo4j')}."
    )


def compute_p99(samples):
    return sorted(samples)[math.ceil(0.99 * len(samples)) - 1]


def _format_row(row, target):
    cells = ["", row.name, f"{len(row.results[BOLTPROXY].samples.get(LEAN, [])):,}"]
    for client in CLIENTS:
        cells += (_format_cell(row.results[name], client, row.unit) for name in SERVERS)
        cells.append(_format_ratio(row.compute_ratio(client)))
    return [
        *cells,
        _format_cpu_usage(row.results[BOLTPROXY].usage),
        _format_target_status(row.compute_ratio(LEAN), target),
    ]


def _format_cell(result, client, unit):
    if not (samples := result.samples.get(client)):
        return result.failure
    if len(samples) == 1:
        return f"{_format_number(samples[0])} {unit}"
    note = f" ({result.note})" if result.note and client == LEAN else ""
    return f"{_format_number(median(samples))} / {_format_number(compute_p99(samples))}{note}"


def _format_cpu_usage(usage):
    if not usage.query_count:
        return ""
    return " + ".join(
        _format_number(cpu_seconds * 1000 / usage.query_count)
        for cpu_seconds in (usage.process_seconds, usage.child_seconds)
    )


def _format_number(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def _format_ratio(ratio):
    return f"{_format_number(ratio)}×" if ratio else ""


def _format_target_status(ratio, target):
    return f"{target}×: {'no ratio' if ratio is None else 'met' if ratio >= target else 'missed'}"


def _format_overall_mean(rows):
    measured_class_count = len(group_by_class(rows).keys() - {FOOTPRINT})
    means = (
        f"{_format_ratio(compute_overall_ratio(rows, client)) or 'none'} ({client})"
        for client in CLIENTS
    )
    return (
        f"Geometric mean of {measured_class_count} of the {len(WORKLOAD_CLASSES) - 1} query "
        "classes, each counted once "
        f"and capped at {MAX_RATIO}: {', '.join(means)}."
    )

"""An SVG chart of each workload class's ratio and target, with a point for each workload."""

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from benchmarks.results import LEAN, compute_class_ratio, group_by_class


def draw_chart(rows, path):
    classes = group_by_class(rows)
    figure = Figure(figsize=(8, 1.4 + 0.45 * len(classes)), layout="constrained")
    axes = figure.subplots()
    titles, legend = [], {}
    for position, (workload_class, class_rows) in enumerate(classes.items()):
        ratio = compute_class_ratio(class_rows, LEAN)
        titles.append(f"{workload_class.title}: {f'{ratio:,.1f}×' if ratio else 'no ratio'}")
        if ratio:
            is_met = ratio >= workload_class.target
            legend["target met" if is_met else "target missed"] = axes.barh(
                position, ratio - 1, 0.6, left=1, color="#7fb2dd" if is_met else "#f0b27a"
            )
        workload_ratios = [row.compute_ratio(LEAN) for row in class_rows if row.compute_ratio(LEAN)]
        legend["workload"] = axes.scatter(
            workload_ratios, [position] * len(workload_ratios), 12, "#444444", zorder=3
        )
        legend["target"] = axes.scatter(
            workload_class.target, position, 400, "#b03030", marker="|", zorder=3
        )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_xlabel("Neo4j's cost over boltproxy's, through the lean client")
    axes.set_yticks(range(len(titles)), titles)
    axes.set_ylim(len(titles) - 0.5, -0.5)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=4, frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "boltproxy"}):
        figure.savefig(path, format="svg", metadata={"Date": None, "Creator": None})

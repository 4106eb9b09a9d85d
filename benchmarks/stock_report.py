"""The least that a report takes: read an experiment's runs, then write one table and one figure."""

import sys

import mlflow
from matplotlib.figure import Figure

METRICS = ["metrics.r2", "metrics.delta_x", "metrics.delta_f"]

groups = mlflow.search_runs(experiment_names=sys.argv[1:]).groupby("params.model")
groups[METRICS].median().to_latex("summary.tex")
figure = Figure(layout="constrained")
for axes, metric in zip(figure.subplots(1, 3), METRICS, strict=True):
    axes.boxplot([runs[metric] for _, runs in groups], tick_labels=list(groups.groups))
figure.savefig("summary.pdf")
figure.savefig("summary.png", dpi=150)

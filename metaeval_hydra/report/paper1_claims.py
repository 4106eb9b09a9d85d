"""Paper 1's claims and their checks. "R²" is the paper's statistic unless a rule says median."""

from itertools import product

import pandas as pd

from metaeval_hydra.problems.metrics import spearman
from metaeval_hydra.report.claims import Checks, Claims
from metaeval_hydra.report.paper1 import PAPERS_R2, knee_summary, knees, largest_lhs, near_512

claim = Claims()


def _share_better(frame: pd.DataFrame, metric: str, first: str, second: str) -> float:
    medians = frame.pivot_table(metric, "benchmark", "model", aggfunc="median")
    lead = medians[first] - medians[second]
    return float((lead > 0 if metric == "r2" else lead < 0).mean())


def _at_512(frame: pd.DataFrame) -> pd.DataFrame:
    return near_512(frame).pivot_table("r2_fold_mean", "model", "sampler")


def _correlation(frame: pd.DataFrame, metric: str) -> pd.Series:
    """Of R² with the metric within each benchmark, then the median for each dimension."""
    groups = frame.dropna(subset="r2").groupby(["dims", "benchmark"])[["r2", metric]]
    return groups.apply(lambda runs: spearman(*runs.to_numpy().T)).groupby("dims").median()


@claim(
    "SVR and Kriging beat the trees in R², Δx and Δf.", "A better median on more than half of the benchmarks."
)
def _smooth_models_win(frame: pd.DataFrame) -> Checks:
    for smooth, tree, metric in product(("gp", "svr"), ("rf", "dt"), ("r2", "delta_x", "delta_f")):
        share = _share_better(frame, metric, smooth, tree)
        yield f"{smooth}/{tree} {metric}", share, share > 0.5


@claim(
    "Forests are usually a close second or third.",
    "That rank on over half of Figure 2; a median gap of at most 0.1.",
)
def _forests_are_close(frame: pd.DataFrame) -> Checks:
    means = frame.pivot_table("r2_fold_mean", ["sampler", "dims", "n_samples"], "model")
    share, gap = (
        means.rank(axis=1, ascending=False)["rf"].between(2, 3).mean(),
        (means.max(axis=1) - means["rf"]).median(),
    )
    yield "share", share, share > 0.5
    yield "gap", gap, gap <= 0.1


@claim(
    "A single tree fails in high dimensions.",
    "Median R² below 0.5 in the highest dimension, at the largest size.",
)
def _tree_fails(frame: pd.DataFrame) -> Checks:
    runs = frame[(frame["dims"] == frame["dims"].max()) & (frame["n_samples"] == frame["n_samples"].max())]
    value = runs.groupby("model")["r2"].median()["dt"]
    yield "R²", value, value < 0.5


@claim("A single tree is the fastest.", "Another model's mean fit time over the tree's is above 1.")
def _tree_is_fastest(frame: pd.DataFrame) -> Checks:
    seconds = frame.groupby("model")["fit_seconds"].mean()
    for model, ratio in (seconds.drop("dt") / seconds["dt"]).items():
        yield model, ratio, ratio > 1


@claim("Higher R² goes with lower Δx.", "A rank correlation below −0.3 within the median benchmark.")
def _accuracy_helps(frame: pd.DataFrame) -> Checks:
    for dims, value in _correlation(frame, "delta_x").items():
        yield f"{dims}-D", value, value < -0.3


@claim("Uniform sampling is nearly as good as LHS.", "In Figure 4, R² is at most 0.05 lower.")
def _uniform_is_close(frame: pd.DataFrame) -> Checks:
    means = _at_512(frame)
    for model, gap in (means["lhs"] - means["uniform"]).items():
        yield model, gap, gap <= 0.05


@claim("Wald sampling is the worst.", "In Figure 4, its R² less the lowest other sampler's is below 0.")
def _wald_is_worst(frame: pd.DataFrame) -> Checks:
    means = _at_512(frame)
    for model, lead in (means["wald_centered"] - means.drop(columns="wald_centered").min(axis=1)).items():
        yield model, lead, lead < 0


@claim(
    "Wald sampling falls further behind in high dimensions.",
    "Its gap to LHS grows from the lowest dimension to the highest.",
)
def _wald_worsens(frame: pd.DataFrame) -> Checks:
    low, high = (_at_512(frame[frame["dims"] == dims]) for dims in (frame["dims"].min(), frame["dims"].max()))
    growth = (high["lhs"] - high["wald_centered"]) - (low["lhs"] - low["wald_centered"])
    for model, value in growth.items():
        yield model, value, value > 0


@claim(
    "SVR does surprisingly well on normal designs.", "In Figure 4, R² is at least 0.05 above its R² on LHS."
)
def _svr_likes_normal(frame: pd.DataFrame) -> Checks:
    means = _at_512(frame).loc["svr"]
    for sampler in ("normal", "normal_centered"):
        yield sampler, means[sampler] - means["lhs"], means[sampler] - means["lhs"] >= 0.05


@claim("The differences between samplers are small.", "In Figure 4, R² spans at most 0.1 over the samplers.")
def _samplers_are_alike(frame: pd.DataFrame) -> Checks:
    means = _at_512(frame)
    for model, span in (means.max(axis=1) - means.min(axis=1)).items() if means.shape[1] > 1 else ():
        yield model, span, span <= 0.1


@claim(
    "In 32-D most models are unreliable.",
    "Over half of the models have a median R² below 0.5; below 0.9 at the largest size.",
)
def _high_dimensions_are_hard(frame: pd.DataFrame) -> Checks:
    runs = frame[frame["dims"] == 32]
    for label, part, bar in (
        ("all sizes", runs, 0.5),
        ("largest", runs[runs["n_samples"] == runs["n_samples"].max()], 0.9),
    ):
        share = (part.groupby("model")["r2"].median() < bar).mean()
        yield label, share, share > 0.5


@claim(
    "A large Δx need not mean a large Δf.",
    "In the lowest dimension, a tenth of the runs with Δx above 0.25 have Δf below 0.05.",
)
def _far_can_be_good(frame: pd.DataFrame) -> Checks:
    share = (
        frame["delta_f"][(frame["dims"] == frame["dims"].min()) & (frame["delta_x"] > 0.25)] < 0.05
    ).mean()
    yield "share", share, share >= 0.1


@claim(
    "Δf describes a model's quality better than Δx.",
    "R²'s rank correlation with Δx less that with Δf is above 0.",
)
def _regret_says_more(frame: pd.DataFrame) -> Checks:
    for dims, lead in (_correlation(frame, "delta_x") - _correlation(frame, "delta_f")).items():
        yield f"{dims}-D", lead, lead > 0


@claim(
    "Forests are more robust in low dimensions.",
    "In the lowest dimension, their 10th percentile of R² is higher.",
)
def _forests_are_robust(frame: pd.DataFrame) -> Checks:
    worst = frame[frame["dims"] == frame["dims"].min()].groupby("model")["r2"].quantile(0.1)
    for model in ("svr", "gp"):
        yield f"lead over {model}", worst["rf"] - worst[model], worst["rf"] > worst[model]


@claim(
    "Forests cannot compete for optimisation, even at the largest size.",
    "In Figure 3, a lower Δf than theirs on over half of the benchmarks.",
)
def _forests_optimise_badly(frame: pd.DataFrame) -> Checks:
    for (dims, runs), model in product(largest_lhs(frame).groupby("dims"), ("svr", "gp")):
        share = _share_better(runs, "delta_f", model, "rf")
        yield f"{model} {dims}-D", share, share > 0.5


def _knees(frame: pd.DataFrame) -> pd.DataFrame:
    return knee_summary(knees(frame)).set_index(["curve", "axis"]).loc[PAPERS_R2]


@claim("3N and 10N samples are too few.", "The median knee lies above 10N.")
def _few_samples_fail(frame: pd.DataFrame) -> Checks:
    for axis, value in _knees(frame)["median"].items():
        yield f"{axis} axis", value, value > 10


@claim("The knees have a mean of 44N and a median of 32N.", "Ours is within a factor of 1.5.")
def _knees_match(frame: pd.DataFrame) -> Checks:
    for (axis, ours), (name, theirs) in product(_knees(frame).iterrows(), (("mean", 44), ("median", 32))):
        yield f"{axis} axis, {name}", ours[name], 1 / 1.5 <= ours[name] / theirs <= 1.5

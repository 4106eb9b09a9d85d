from hydra.utils import instantiate

from metaeval_hydra.config import option
from metaeval_hydra.problems.problem import Problem as Problem


def make_benchmark(name, dims=None, **settings):
    node = option("benchmark", name) | settings
    if node.get("instance", 0) is None:
        node["instance"] = 0
    return instantiate(node, dims=dims, _convert_="all")


def make_model(name, **settings):
    return instantiate(option("model", name)["estimator"] | settings, _convert_="all")

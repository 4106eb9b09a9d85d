"""The peer of our sweeps: Hydra's basic launcher, and MLflow's fluent API with `pip_requirements` given.

It logs the params, metrics and result.json of a finished run of ours, and a small model. It computes nothing.
"""

import hydra
import mlflow
from hydra.core.config_store import ConfigStore
from sklearn.linear_model import LinearRegression

MODEL = LinearRegression().fit([[0, 1], [1, 0], [1, 1]], [0, 1, 2])
ConfigStore.instance().store("config", {"seed": 0, "params": 25, "metrics": 17})


@hydra.main(None, "config", version_base="1.3")
def main(config):
    with mlflow.start_run():
        mlflow.log_params({f"param{k}": config.seed for k in range(config.params)})
        mlflow.log_metrics({f"metric{k}": config.seed for k in range(config.metrics)})
        mlflow.log_dict({"x_best": [0.0, 0.0]}, "result.json")
        mlflow.sklearn.log_model(
            MODEL, name="model", pip_requirements=["scikit-learn"], serialization_format="cloudpickle"
        )


if __name__ == "__main__":
    main()

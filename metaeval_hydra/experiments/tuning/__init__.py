"""The only importer of Optuna."""

"""Hydra's side: compose, plan and sweep; one run, with its folds and its tuning."""

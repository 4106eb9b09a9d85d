PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
METAEVAL := $(BIN)/python -m metaeval_hydra
PRESETS ?= paper1 paper2
ARGS ?=

.PHONY: help install run test ui quick paper1 paper2 fronts tables figures bench

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / {printf "make %-9s %s\n", $$1, $$2}' Makefile
	@echo 'ARGS="dims=2,8 workers=1" passes overrides on.'

$(READY): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "This needs Python 3.15, and $(PYTHON) is %d.%d. Install it, or name it: make PYTHON=python3.15" % sys.version_info[:2])'
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet -r requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps -e .
	touch $@

install: $(READY) ## Set up .venv from the locked dependencies

run: $(READY) ## Compare three models by R², Δx and Δf
	$(METAEVAL) -m model=rf,svr,gp $(ARGS)

test: $(READY) ## Lint, type-check, check the layers and run the tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m compileall -q metaeval_hydra
	$(BIN)/pytest -n auto --dist worksteal

ui: $(READY) ## Start the MLflow UI on loopback
	$(METAEVAL) ui $(ARGS)

# The report is written even if some runs failed, and then the sweep's status is returned.
study = @$(METAEVAL) -m experiment=$(1) $(ARGS); status=$$?; \
	[ $$status -le 1 ] && $(METAEVAL) report experiment=$(1) out=reports/$(1) $(ARGS) && exit $$status

quick: $(READY) ## Run and report small versions of both studies
	$(call study,paper1_quick)
	$(call study,paper2_quick)

paper1: $(READY) ## Run what is missing of paper 1's 9,900 runs, then report
	$(call study,paper1)

paper2: $(READY) ## Run what is missing of paper 2's study, then report
	$(call study,paper2)

fronts: $(READY) ## Run what is missing of the study of several objectives, then report
	$(call study,fronts)

# One study with runs is enough, so the others' absence is told only if there is none.
rebuild = @status=2; for preset in $(PRESETS) $(PRESETS:=_quick); do \
	said=$$($(METAEVAL) report experiment=$$preset out=reports/$$preset only=$(1) $(ARGS) 2>&1 >&3) && status=0; \
	case "$$said" in *"no runs named"*) absent=$${absent:-$$said};; ?*) printf '%s\n' "$$said" >&2;; esac; done 3>&1; \
	[ $$status = 0 ] || [ -z "$$absent" ] || printf '%s\n' "$$absent" >&2; exit $$status

tables: $(READY) ## Rebuild the studies' tables from the store
	$(call rebuild,tables)

figures: $(READY) ## Rebuild the studies' figures from the store
	$(call rebuild,figures)

bench: $(READY) ## Time every feature beside its peer
	$(BIN)/python benchmarks/features.py $(ARGS)

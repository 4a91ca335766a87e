# Thin wrappers of the `pairzoo` command. Written for GNU make 3.81, which macOS ships.
MODEL = isg
DATA = probe
PRESET =
SEED = 0
SWEEP = quick
ARGS =
PYTHON = python3

VENV = .venv
BIN = $(VENV)/bin
READY = $(VENV)/.ready

# One shell word, whatever spaces or quotes the value holds.
quote = '$(subst ','\'',$(1))'
# `pairzoo train` refuses two data sets, so one that is named in ARGS replaces DATA.
DATA_OPTION = $(if $(filter --data --data=% --data.name --data.name=%,$(ARGS)),,--data $(call quote,$(DATA)))

.PHONY: experiment sweep compare results test lint bench gpu-check setup

experiment: $(READY)
	@$(BIN)/pairzoo train --model $(call quote,$(MODEL)) $(DATA_OPTION) \
		--seed $(SEED) $(if $(PRESET),--preset $(PRESET)) $(ARGS)

sweep: $(READY)
	@$(BIN)/pairzoo sweep $(call quote,$(SWEEP)) $(if $(PRESET),--preset $(PRESET)) $(ARGS)

compare: $(READY)
	@$(BIN)/pairzoo compare $(ARGS)

results: $(READY)
	@$(BIN)/python -m pairzoo.experiments.results_page $(ARGS)

bench: $(VENV)/.bench
	@$(BIN)/python -m benchmarks $(ARGS)

gpu-check: $(READY)
	@$(BIN)/python -m benchmarks.gpu_check $(ARGS)

test: $(READY)
	$(BIN)/python -m pytest $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

setup: $(READY)

# Installers write to stderr here, so that stdout holds results only.
$(READY): setup.cfg pyproject.toml constraints.txt $(if $(realpath $(BIN)/python),,python-is-gone)
	@sh scripts/ensure_venv.sh $(VENV) $(if $(filter file,$(origin PYTHON)),default,named) $(PYTHON)
	@rm -f $@
	@echo "Installing pairzoo and its dependencies into $(VENV)" >&2
	@$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]' >&2
	@$(BIN)/pairzoo prepare
	@touch $@

python-is-gone:

$(VENV)/.bench: $(READY)
	@$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[bench]' >&2
	@touch $@

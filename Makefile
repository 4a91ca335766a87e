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

# `make study` searches on SICK and WikiQA, and carries each one's winners to the benchmarks of its kind.
COUNT = 8
SEEDS = 0,1,2
STATIC_SEEDS = 0
STUDY_PRESET = $(or $(PRESET),small)
TRANSFORMER = $(if $(filter paper,$(PRESET)),google-bert/bert-base-uncased,sentence-transformers/all-MiniLM-L6-v2)
OUT = lightning_logs/sweeps/study-$(STUDY_PRESET)
FROM_SICK = sick,sts2014,pit2015,twitter,quora,snli
FROM_WIKIQA = wikiqa,trecqa
# A failed run gives the exit code 1, and must not keep the other searches from starting.
search = $(BIN)/pairzoo sweep isg-search mpwim-search $(1) --count $(COUNT) --preset $(STUDY_PRESET) \
	--out $(call quote,$(OUT)) $(ARGS) >&2 || { code=$$?; [ $$code = 1 ] || exit $$code; }
OVER_TRANSFORMER = cross-encoder-search --model.encoder $(call quote,$(TRANSFORMER)) --final_seeds $(SEEDS)
OVER_GLOVE = --model.encoder spacy --final_seeds $(STATIC_SEEDS)

.PHONY: experiment sweep study compare results test lint bench gpu-check setup

experiment: $(READY)
	@$(BIN)/pairzoo train --model $(call quote,$(MODEL)) $(DATA_OPTION) \
		--seed $(SEED) $(if $(PRESET),--preset $(PRESET)) $(ARGS)

sweep: $(READY)
	@$(BIN)/pairzoo sweep $(call quote,$(SWEEP)) $(if $(PRESET),--preset $(PRESET)) $(ARGS)

study: $(READY)
	@code=0; \
	$(call search,$(OVER_TRANSFORMER) --data sick --final_data $(FROM_SICK)); \
	$(call search,$(OVER_TRANSFORMER) --data wikiqa --final_data $(FROM_WIKIQA)); \
	$(call search,$(OVER_GLOVE) --data sick --final_data $(FROM_SICK)); \
	$(call search,$(OVER_GLOVE) --data wikiqa --final_data $(FROM_WIKIQA)); \
	$(if $(filter --dry_run,$(ARGS)),true,$(BIN)/pairzoo compare $(call quote,$(OUT))) && exit $$code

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

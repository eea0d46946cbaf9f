PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test quick test-models test-engines test-opensearch test-solr servers lint commands

demo: $(VENV)/.installed
	$(BIN)/diffset demo $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal $(ARGS)

quick: $(VENV)/.installed-dev
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal -m 'not slow' $(ARGS)

# Runs pregrade against llama.cpp and a cross-encoder. It needs llama-server on the path and GGUF, the file of any
# chat model. PyTorch is large, so it gets an environment of its own.
MODELS_VENV ?= $(VENV)-models
test-models: $(MODELS_VENV)/.installed
	@test -f "$(GGUF)" || { echo "Name a chat model's file: make test-models GGUF=model.gguf"; exit 2; }
	DIFFSET_TEST_GGUF="$(GGUF)" $(MODELS_VENV)/bin/python -m pytest tests/real_models $(ARGS)

$(MODELS_VENV)/.installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv $(MODELS_VENV)
	$(MODELS_VENV)/bin/pip install --quiet torch==2.13.0
	$(MODELS_VENV)/bin/pip install --quiet --editable '.[llm,cross-encoder]' hypothesis pytest threadpoolctl
	touch $@

# Real search engines from conda-forge. They cannot run as root, so they go where any user can read them.
SERVERS ?= /tmp/diffset-servers-$(shell id -u)
servers: $(SERVERS)/light/bin/meilisearch

test-engines: $(VENV)/.installed-dev servers
	DIFFSET_TEST_SERVERS=$(SERVERS)/light $(BIN)/python -m pytest tests/engines $(ARGS)

test-opensearch: $(VENV)/.installed-dev $(SERVERS)/opensearch/bin/opensearch
	DIFFSET_TEST_SERVERS=$(SERVERS)/opensearch $(BIN)/python -m pytest tests/engines/test_opensearch.py $(ARGS)

test-solr: $(VENV)/.installed-dev $(SERVERS)/solr/bin/solr
	DIFFSET_TEST_SERVERS=$(SERVERS)/solr $(BIN)/python -m pytest tests/engines/test_solr.py $(ARGS)

$(SERVERS)/light/bin/meilisearch:
	micromamba create --quiet --yes --prefix $(SERVERS)/light --channel conda-forge meilisearch postgresql

$(SERVERS)/opensearch/bin/opensearch:
	micromamba create --quiet --yes --prefix $(SERVERS)/opensearch --channel conda-forge opensearch

$(SERVERS)/solr/bin/solr:
	micromamba create --quiet --yes --prefix $(SERVERS)/solr --channel conda-forge apache-solr

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the command reference from --help.
commands: $(VENV)/.installed
	$(BIN)/python -m judging.cli.reference > docs/commands.md

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Diffset needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.installed

PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# Compiling after the install spares pip a second copy of numba and Arrow.
export DIALOGRANK_PRECOMPILE = 0

.PHONY: demo test test-integration test-flink lint benchmark

demo: $(VENV)/.installed
	$(BIN)/dialogrank analyze examples/calls -o out/demo --rules examples/rules.toml

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n 2 --ignore tests/integration --ignore tests/engines

# Real Kafka and the Pub/Sub emulator on loopback. Needs Java and Maven.
test-integration: $(VENV)/.installed-all
	$(BIN)/pytest tests/integration

# Real Flink, Kafka and an S3 server, in a network of their own. Needs Linux, Java 17 and Maven.
test-flink: $(VENV)-flink/.installed
	$(VENV)-flink/bin/python -m tests.engines.isolated $(VENV)-flink/bin/pytest tests/engines

lint: $(VENV)/.installed-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[benchmarks]'
	$(BIN)/python -m benchmarks.suite

$(VENV)/.installed: setup.py | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m dialogrank.precompile
	touch $@

$(VENV)/.installed-dev: setup.py | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/python -m dialogrank.precompile
	touch $@ $(VENV)/.installed

$(VENV)/.installed-all: setup.py | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev,kafka,gcp]'
	$(BIN)/python -m dialogrank.precompile
	touch $@ $(VENV)/.installed $(VENV)/.installed-dev

# Beam's Python side is held to the version of its Flink runner.
$(VENV)-flink/.installed: setup.py templates/flink/pom.xml
	$(PYTHON) -m venv $(VENV)-flink
	$(VENV)-flink/bin/pip install --quiet --editable '.[engines,kafka]' hypothesis pytest apache-beam==2.77.0
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= test,test-aws,lint
PYTEST_ARGS ?= -n auto --dist loadgroup

.PHONY: demo test lint bench compiled

demo: $(VENV)/has-package
	$(VENV)/bin/ansible-roll demo

test: compiled
	$(VENV)/bin/pytest $(PYTEST_ARGS)

lint: $(VENV)/has-tools
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/mypy $(wildcard playbooks/*/library/*.py playbooks/*/module_utils/*.py)
	$(VENV)/bin/lint-imports

bench: compiled
	$(VENV)/bin/python -m benchmarks $(BENCH_ARGS)

# As pip does for an installed package. With PYTHONDONTWRITEBYTECODE, every process would compile it again.
compiled: $(VENV)/has-tools
	$(VENV)/bin/python -m compileall -q orchestrator

$(VENV)/has-package: setup.cfg
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable . $(CORE:%='%')
	touch $@

$(VENV)/has-tools: $(VENV)/has-package
	$(VENV)/bin/pip install --quiet --editable '.[$(EXTRAS)]'
	touch $@

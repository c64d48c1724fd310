# Each target sets up .venv first. Choose its interpreter with PYTHON=python3.12.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: train play test lint pin

train: $(READY)
	$(BIN)/python main.py --env_name=Breakout-v0 --is_train $(FLAGS)

play: $(READY)
	$(BIN)/python main.py --env_name=Breakout-v0 --is_train=False $(FLAGS)

test: $(READY)
	$(BIN)/python -m pytest --numprocesses=2 --dist=worksteal $(FLAGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(READY): setup.cfg constraints.txt
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 14) or \
		sys.exit("extralife needs Python 3.11 to 3.13. Name one: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# Renews the pinned versions. Needs uv, which would pin a backports-strenum that is only for Python 3.10.
pin:
	uv pip compile setup.cfg --extra dev --universal --python-version 3.11 --upgrade --quiet \
		--no-emit-package backports-strenum --no-annotate \
		--custom-compile-command 'make pin' --output-file constraints.txt

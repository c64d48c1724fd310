# Each target first installs what it needs in .venv. Choose its interpreter with PYTHON=python3.12,
# and add extras of setup.cfg with EXTRAS=cuda. The recipes suit both sh and Windows's cmd.
ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
RUN := "$(BIN)/python"
BASE := .venv/.installed
READY := $(BASE) $(EXTRAS:%=$(BASE)-%)

# Only these pure-Python packages are built from source. Any other would take long to compile.
WHEELS := --only-binary=:all: --no-binary=extralife --no-binary=mpyq --no-binary=s2protocol
PINNED := --constraint=constraints.txt $(WHEELS)
# Python caches the bytecode of what it imports, which is a small part, unless it is told not to.
BYTECODE := $(if $(PYTHONDONTWRITEBYTECODE),--compile-bytecode)
# uv is several times faster, but only pip knows of a mirror in pip's own configuration.
install = $(RUN) -m uv pip install $(BYTECODE) $(PINNED) --editable "$(1)" || \
	$(RUN) -m pip install $(PINNED) --editable "$(1)"
STAMP = @$(RUN) -c "import pathlib; pathlib.Path('$@').touch()"

.PHONY: train play check test lint docs wheels dev pin

train: $(READY)
	$(RUN) main.py --env_name=Breakout-v0 --is_train $(FLAGS)

play: $(READY)
	$(RUN) main.py --env_name=Breakout-v0 --is_train=False $(FLAGS)

check: lint
	$(RUN) -m pytest --numprocesses=2 --dist=worksteal -m quick $(FLAGS)

# Many tests wait for other processes, and a third worker keeps two cores busy meanwhile.
test: dev
	$(RUN) -m pytest --numprocesses=3 --dist=worksteal $(FLAGS)

lint: dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

docs: dev
	$(RUN) -m mkdocs build $(FLAGS)
	@echo Open build/site/index.html

wheels: $(BASE)
	$(RUN) .ci/check_wheels.py $(WHEELS)

dev: $(READY) $(BASE)-dev

$(BASE): setup.cfg constraints.txt
	@$(PYTHON) -c "import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit('extralife needs Python 3.11 to 3.13. Name one: make PYTHON=python3.12 ...')"
	@echo Installing extralife in .venv. This happens once, and takes a few minutes at most.
	$(PYTHON) -m venv .venv
	$(RUN) -m pip install --constraint=constraints.txt uv
	$(call install,.)
	$(STAMP)

# Extras come second, so that pygame-ce always replaces the files that it shares with pygame.
$(BASE)-%: $(BASE)
	$(call install,.[$*])
	$(STAMP)

# Pins what setup.cfg has gained, and with FLAGS=--upgrade renews every version. pysc2 has two
# wheels, and a universal resolution reads the one that does not name dm-env-rpc.
pin: $(BASE)
	echo dm-env-rpc | $(RUN) -m uv pip compile setup.cfg - --extra=dev --extra=cuda --universal \
		--python-version=3.11 --quiet --no-annotate --custom-compile-command="make pin" \
		--output-file=constraints.txt $(FLAGS)

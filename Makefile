PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test lint install

demo: $(INSTALLED)
	$(BIN)/angry fit --config quickstart --out runs/quickstart --overwrite
	$(BIN)/angry predict runs/quickstart \
		"What a lovely morning for a walk by the river" \
		"You are a useless idiot and everyone knows it" \
		"Immigrants are vermin and should be thrown out"

test: $(INSTALLED)
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

# The tests read W&B's schema from its sweeps package, whose own requirements clash with NumPy 2.
$(INSTALLED): setup.cfg constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[all]'
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --no-deps sweeps
	touch $@

PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test lint lock docs tutorials

install: $(INSTALLED)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

# Without compiled bytecode, importing PyTorch Geometric takes three times as long.
$(INSTALLED): pyproject.toml requirements-dev.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements-dev.txt -e .
	touch $@

demo: install
	$(BIN)/wardgraph demo

test: install
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dev --universal --python-version 3.14 \
		--no-header --no-annotate -o requirements-dev.txt

docs: install
	$(BIN)/python -m wardgraph_cypher.labels > docs/schema.md

tutorials: install
	$(BIN)/python -m tests.tutorials "$(or $(DATA),$(WARDGRAPH_TEST_DATA))"

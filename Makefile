PYTHON ?= python3
UV := .uv/bin/uv
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint docs bench upgrade

demo: $(INSTALLED)
	$(BIN)/tct run track --predictor gan
	$(BIN)/tct synth --region florida

test: lint docs
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . site

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks.commands $(ARGS)

upgrade: | $(UV)
	$(UV) pip compile --quiet --upgrade --universal --all-extras --no-annotate \
		--custom-compile-command "make upgrade" pyproject.toml --output-file constraints.txt

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet uv

# uv finds the interpreter that .python-version names, and downloads it if the machine has none.
$(INSTALLED): pyproject.toml constraints.txt .python-version | $(UV)
	$(UV) venv --quiet --clear .venv
	$(UV) pip install --quiet --python .venv --compile-bytecode --constraints constraints.txt --editable ".[dev]"
	touch $@

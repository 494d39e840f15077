# make docs   rewrite the reference in docs/schema.md from the table descriptors

.PHONY: docs

docs: $(EXTENSION)
	PYTHONPATH=ext/python $(PYTHON) -B ext/packaging/schema_page.py $(EXTENSION) docs/schema.md

# make serve TRACE=path   browse a trace in Datasette, on this machine only; PORT and SERVE_ARGS apply

PORT ?= 8001
DATASETTE_ENV = $(PACKAGES) --conda datasette 'datasette>=0.65,<1'

.PHONY: serve

# The package is unpacked afresh for each server, so that a rebuild never rewrites an extension that
# a running one has loaded.
serve: export SERVE_TRACE = $(value TRACE)
serve:
	@$(PACKAGES) build
	@$(MAKE) --no-print-directory all
	@set -e; datasette=$$($(DATASETTE_ENV)); \
	  rm -rf $(BUILD)/serve-$(PORT); \
	  "$$datasette/bin/python" -B ext/packaging/wheel_backend.py --unpacked $(EXTENSION) \
	    $(BUILD)/serve-$(PORT); \
	  PYTHONPATH=$(abspath $(BUILD))/serve-$(PORT) exec "$$datasette/bin/datasette" profimport \
	    --host 127.0.0.1 --port $(PORT) $(SERVE_ARGS) -- "$$SERVE_TRACE"

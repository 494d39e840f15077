# make test-hosts   tests/hosts in full: Datasette in Chromium, the packages, the newest SQLite and Node
#
# `make test` skips those that need the hosts fetched here. SYSTEM_INSTALL=1 adds the tests that
# install into /usr and /usr/local for a moment. Screenshots are left in build/screenshots.

.PHONY: test-hosts

# The distribution's Node comes without npm and headers, which other builds include.
NODE_PACKAGES = $(if $(shell command -v npm),,nodejs npm libnode-dev)

# The floor keeps the solver from picking an old build for its fewer dependencies.
test-hosts:
	@$(PACKAGES) build run test --apt chromium chromium-driver python3-selenium python3-venv \
	  dpkg-dev git $(NODE_PACKAGES)
	@$(MAKE) $(SUBMAKE) all
	@tests/hosts/install-better-sqlite3 $(CACHE_DIR)/node
	@set -e; datasette=$$($(DATASETTE_ENV)); sqlite=$$($(PACKAGES) --conda sqlite 'sqlite>=3.53'); \
	  PROFIMPORT_DATASETTE=$$datasette PROFIMPORT_SQLITE=$$sqlite PROFIMPORT_NODE=$(CACHE_DIR)/node \
	  PROFIMPORT_SYSTEM_INSTALL=$(SYSTEM_INSTALL) $(MAKE) $(SUBMAKE) test-sql \
	    PYTEST_ARGS="$(if $(filter tests/%,$(PYTEST_ARGS)),,tests/hosts) $(PYTEST_ARGS)"

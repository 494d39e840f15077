# make install     the extension, the ready queries and the manual; PREFIX, LIBDIR and DESTDIR apply
# make uninstall   remove them again
# make wheel       the Python package, in build/dist
# make deb         a Debian package of all of these, in build/dist

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
DATADIR ?= $(PREFIX)/share
LDCONFIG ?= ldconfig
DIST_DIR ?= $(BUILD)/dist
VERSION = $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
PACK_PYTHON = $(PYTHON) -B ext/packaging/wheel_backend.py

.PHONY: install uninstall wheel deb

# A staged install is not this system's, and only root may write the loader's cache.
REFRESH_LOADER = $(if $(DESTDIR),,[ "$$(id -u)" != 0 ] || $(LDCONFIG))

# `.load profimport` asks the loader for profimport.so. Its cache takes only files called lib*, and
# lists them by soname; a folder on LD_LIBRARY_PATH is searched by file name. So both names are made.
install: $(EXTENSION)
	install -D -m 644 $(EXTENSION) "$(DESTDIR)$(LIBDIR)/libprofimport.so"
	ln -sf libprofimport.so "$(DESTDIR)$(LIBDIR)/profimport.so"
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/profimport/sql" sql/*.sql
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/doc/profimport" README.md
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/doc/profimport/docs" docs/*.md
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/doc/profimport/docs/images" docs/images/*
	ln -sfn ../../profimport/sql "$(DESTDIR)$(DATADIR)/doc/profimport/sql"
	$(REFRESH_LOADER)
	@[ -n "$(DESTDIR)" ] || PATH=$$PATH:/sbin $(LDCONFIG) -p | grep -qF "=> $(LIBDIR)/profimport.so" || \
	  echo "The loader does not search $(LIBDIR): add it to LD_LIBRARY_PATH for '.load profimport'."

uninstall:
	rm -f "$(DESTDIR)$(LIBDIR)/libprofimport.so" "$(DESTDIR)$(LIBDIR)/profimport.so"
	rm -rf "$(DESTDIR)$(DATADIR)/profimport" "$(DESTDIR)$(DATADIR)/doc/profimport"
	$(REFRESH_LOADER)

wheel:
	@$(PACKAGES) build --apt python3
	@$(MAKE) $(SUBMAKE) all
	@$(PACK_PYTHON) $(EXTENSION) "$(DIST_DIR)"

deb:
	@$(PACKAGES) build --apt python3 dpkg-dev
	@$(MAKE) $(SUBMAKE) all
	@MAKE='$(MAKE)' PACK_PYTHON='$(PACK_PYTHON)' ext/packaging/make-deb $(VERSION) "$(DIST_DIR)"

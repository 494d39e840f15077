# make test-faults    cuts at every byte and fails every call, where `make test` tries a share
# make test-threads   the tests with threads, under ThreadSanitizer

FAULT_HOSTS := $(BUILD)/tests/faults/starve $(BUILD)/tests/faults/threads

.PHONY: test-faults test-threads

test-sql: $(FAULT_HOSTS)

test-faults:
	@$(PACKAGES) build run test
	@PROFIMPORT_EXHAUSTIVE=1 $(MAKE) $(SUBMAKE) test-sql PYTEST_ARGS='tests/faults'

test-threads: $(EXTENSION)
	@$(PACKAGES) build run test
	@$(MAKE) $(SUBMAKE) BUILD=build/threads SANITIZE=thread CFLAGS='-O1 -g' \
	  build/threads/profimport.so build/threads/tests/faults/threads
	PROFIMPORT_EXTENSION=$(abspath $(EXTENSION)) PROFIMPORT_HOSTS=$(abspath build/threads) \
	  $(PYTHON) -m pytest tests/faults/test_threads.py

$(BUILD)/tests/faults/starve: $(BUILD)/tests/faults/shortage.o

$(FAULT_HOSTS): %: %.o $(BUILD)/tests/faults/host.o
	$(call step,LINK) $(CC) $(ALL_CFLAGS) -rdynamic $(LDFLAGS) -o $@ $^ -lsqlite3 -lz

-include $(wildcard $(BUILD)/tests/faults/*.d)

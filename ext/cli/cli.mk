# The command, with the extension linked in.

COMMAND := $(BUILD)/bin/profimport
CLI_SOURCES := $(wildcard ext/cli/*.c)
CLI_OBJECTS := $(CLI_SOURCES:%.c=$(BUILD)/%.o)
CLI_HEADERS := $(BUILD)/gen/version.h
SQLITE_LIBS ?= -lsqlite3

all: $(COMMAND)

$(COMMAND): $(CLI_OBJECTS) $(EXT_OBJECTS) $(LIB_OBJECTS) $(BUILD)/link.inputs
	@mkdir -p $(@D)
	$(call step,LINK)$(CC) $(ALL_CFLAGS) -Wl,--as-needed $(LDFLAGS) -o $@ $(filter %.o,$^) \
	  $(SQLITE_LIBS) $(ALL_LIBS)

$(CLI_OBJECTS) $(addprefix tidy/,$(CLI_SOURCES)): | $(CLI_HEADERS)

$(BUILD)/gen/version.h: pyproject.toml
	@mkdir -p $(@D)
	@sed -n 's/^version = /#define VERSION /p' $< >$@

-include $(CLI_OBJECTS:.o=.d)

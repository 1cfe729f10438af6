# Builds the examples against an installed dramstat.
PROGRAMS = $(basename $(wildcard *.c *.cpp))
CPPFLAGS += $(shell pkg-config --cflags dramstat)
LDLIBS += $(shell pkg-config --libs dramstat)

all: $(PROGRAMS)

clean:
	$(RM) $(PROGRAMS)

.PHONY: all clean

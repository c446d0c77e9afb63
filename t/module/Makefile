# A module for the TAP tests.  They load it by its path; it is never installed.

MODULE_big = snapcache_test
OBJS = $(patsubst %.c,%.o,$(notdir $(wildcard $(dir $(firstword $(MAKEFILE_LIST)))*.c)))
PG_CPPFLAGS = -I$(srcdir)/../../src

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

prune_property.o: $(wildcard $(srcdir)/../../src/pruner/cutoff.*)

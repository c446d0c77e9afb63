# A module for the TAP tests.  They load it by its path; it is never installed.

MODULES = snapcache_test
PG_CPPFLAGS = -I$(srcdir)/../../src

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# Modules for tools/full/core-suites, installed only in its scratch server.

MODULES = snapcache_holder snapcache_witness
PG_CPPFLAGS = -I$(srcdir)/../../../src

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

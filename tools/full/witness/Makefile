# Modules for PostgreSQL's own suites, installed only in their scratch server.

MODULES = snapcache_holder snapcache_waker snapcache_witness
PG_CPPFLAGS = -I$(srcdir)/../../../src

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

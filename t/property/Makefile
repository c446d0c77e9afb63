# The module for t/026_running_set.pl.  It is loaded by its path, and never installed.

MODULE_big = snapcache_property
OBJS = property.o
PG_CPPFLAGS = -I$(srcdir)/../../src

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

property.o: $(wildcard $(srcdir)/*.h $(srcdir)/../../src/*.h $(srcdir)/../../src/*/*.[ch])

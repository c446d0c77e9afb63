# The module behind the microbenchmarks.  bench/run builds it in a scratch
# folder and loads it by its path.  Never install it: it ends transactions
# behind the server's back.

MODULE_big = snapcache_bench
OBJS = bench.o cache_lines.o commit.o keeping_up.o snapshot.o trace.o
NO_INSTALL = 1

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

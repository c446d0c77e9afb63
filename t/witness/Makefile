# Another extension, for the TAP tests of sampling.  It is never installed.

MODULE_big = sampling_witness
OBJS = $(patsubst %.c,%.o,$(notdir $(wildcard $(dir $(firstword $(MAKEFILE_LIST)))*.c)))
PG_CPPFLAGS = -I$(srcdir)/../../src

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

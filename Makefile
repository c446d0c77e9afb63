# all, install, installcheck and clean are plain PGXS and fetch nothing.
# The goals in TOOL_GOALS need no PostgreSQL installation; see "make help".

# PGXS sets srcdir too, but only after it has used the lists below.
root := $(or $(VPATH),$(patsubst %/,%,$(dir $(firstword $(MAKEFILE_LIST)))))
sources = $(sort $(patsubst $(root)/%,%,$(wildcard $(addprefix $(root)/,$(1)))))

TOOL_GOALS = help server demo demo-stock test test-full test-mutants test-dist bench \
	lint format test-observing test-monitoring dist deb deb-server clean-cache

ifneq ($(filter-out $(TOOL_GOALS),$(or $(MAKECMDGOALS),all)),)

# PGXS leaves VPATH unset if the server was built inside its source tree.
VPATH := $(root)

MODULE_big = snapcache
OBJS = $(patsubst %.c,%.o,$(call sources,snapcache.c src/*.c src/*/*.c))
PG_CPPFLAGS = -I$(root)/src -I$(libpq_srcdir)
SHLIB_LINK_INTERNAL = $(libpq)
PGFILEDESC = "snapcache - keep old transactions from slowing the server"

EXTENSION = snapcache
DATA = $(call sources,snapcache--*.sql)
SCRIPTS = snapcache-preload

REGRESS = $(basename $(notdir $(call sources,sql/*.sql)))
REGRESS_OPTS = --temp-instance=tmp_check --temp-config=tmp_check.conf
ISOLATION = $(basename $(notdir $(call sources,specs/*.spec)))
ISOLATION_OPTS = --temp-instance=tmp_check_iso --temp-config=tmp_check.conf
TAP_TESTS = 1
REGRESS_PREP = installcheck-ready tmp_check.conf test-module

EXTRA_CLEAN = tmp_built_for tmp_check.conf tmp_include tmp_module

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs 2>/dev/null)
ifeq ($(wildcard $(PGXS)),)
$(error no PostgreSQL development files found through "$(PG_CONFIG)". \
Set PG_CONFIG=/path/to/pg_config, or run "make server" to build a server)
endif
include $(PGXS)

ifeq ($(filter 15 16 17 18,$(MAJORVERSION)),)
ifneq ($(MAKECMDGOALS),clean)
$(error snapcache builds on PostgreSQL 15 to 18, but "$(PG_CONFIG)" is version $(MAJORVERSION))
endif
endif

# Spare our own variables and functions the loader's table, which a short
# statement notices.  From 16 on, PGXS does that by hiding them.
ifeq ($(MAJORVERSION) $(PORTNAME),15 linux)
SHLIB_LINK += -Wl,-Bsymbolic
endif

# PGXS names the compilers of the machine that built the server.  These errors
# are raised only when there is something to compile.
no_compiler = $(error this PostgreSQL was built with a compiler that is not \
installed here: $(1). To use the system's, run: \
$(root)/tools/foreign-make $(PG_CONFIG) $(MAKECMDGOALS))
unexport CC CLANG
$(foreach compiler,CC CLANG, \
	$(if $(shell command -v '$(firstword $($(compiler)))'),, \
		$(eval $(compiler) = $$(call no_compiler,$(firstword $($(compiler)))))))

# The paths are absolute so that VPATH does not find the source's own folders.
folders = $(abspath $(sort $(dir $(filter src/%,$(OBJS)))))
$(OBJS) $(OBJS:.o=.bc): $(call sources,src/*.h src/*/*.h) tmp_built_for | $(folders)
$(folders):
	$(MKDIR_P) $@

# Objects for one server would keep another from starting.  This header has the
# server's version and options.
tmp_built_for: server-headers
	@cmp -s '$(includedir_server)/pg_config.h' $@ || \
		{ rm -f $@ tmp_module/*.o && cp '$(includedir_server)/pg_config.h' $@; }

.PHONY: server-headers
server-headers:
	@test -f '$(includedir_server)/postgres.h' || { printf '%s\n' >&2 \
		'ERROR: the server headers of PostgreSQL $(MAJORVERSION) are not in $(includedir_server).' \
		'HINT: Install postgresql-server-dev-$(MAJORVERSION) on Debian, or postgresql$(MAJORVERSION)-devel on Red Hat.' \
		'Give apt "-o APT::Get::Upgrade-By-Source-Package=false", or it may upgrade and restart the server.'; exit 1; }

# The tests bring their own instances, set up by these two variables.
export SNAPCACHE_STRATEGY ?= incremental
export SNAPCACHE_VERIFY_RATE ?= 1
export SNAPCACHE_TEST_MODULE = $(CURDIR)/tmp_module/snapcache_test$(DLSUFFIX)

# Each TAP file says what it needs; see t/README.  One that cannot apply to this
# server is left out, so that one which skips itself is a sign of trouble.
select_tests = $(PERL) $(root)/tools/select-tests --pg $(MAJORVERSION) \
	$(addprefix --without=,$(PROVE_WITHOUT) $(1) \
		$(if $(filter yes,$(enable_injection_points)),,injection-points) \
		$(if $(wildcard $(pkglibdir)/llvmjit$(DLSUFFIX)),,jit))

# So is one that needs a second server or core's source, unless the variable
# that names it is set, as "make test" does.  installcheck lists these.
not_equipped = $(if $(SNAPCACHE_STOCK_BINDIR),,stock) \
	$(if $(SNAPCACHE_PG_SOURCE),,source) \
	$(if $(and $(SNAPCACHE_OLD_BINDIR),$(filter-out 15,$(MAJORVERSION))),,older-major)

equipped = $(shell $(call select_tests,$(not_equipped)))
PROVE_TESTS = $(equipped)
left_out = $(filter-out $(equipped),$(shell $(call select_tests)))
runs_tap = $(and $(TAP_TESTS),$(filter yes,$(enable_tap_tests)))
PG_PROVE_FLAGS += -I t/lib

ifneq ($(enable_tap_tests),yes)
prove_installcheck = @printf '%s\n' >&2 '' \
	'ERROR: THE TAP TESTS DID NOT RUN: this PostgreSQL was built without --enable-tap-tests.' \
	'HINT: Use "make test", or "make installcheck TAP_TESTS=" for the SQL suites alone.' ''; exit 1
endif

.PHONY: installcheck-ready tmp_check.conf test-module

installcheck-ready:
	@test "$$(id -u)" != 0 || { printf '%s\n' >&2 \
		'ERROR: installcheck starts servers, and PostgreSQL does not run as root.' \
		'HINT: Run it as an ordinary user, or use "make test", which drops privileges.'; exit 1; }
	@test -f '$(pkglibdir)/snapcache$(DLSUFFIX)' || { printf '%s\n' >&2 \
		'ERROR: snapcache is not installed in $(pkglibdir).' \
		'HINT: Run "make install" first.'; exit 1; }
	@$(if $(runs_tap),$(call select_tests) >/dev/null)
	@$(if $(and $(runs_tap),$(filter file,$(origin PROVE_TESTS)),$(left_out)), \
		echo 'NOTE: left to "make test" or "make test-full": $(left_out)')

tmp_check.conf: installcheck-ready
	@printf '%s\n' >$@ \
		"shared_preload_libraries = 'snapcache'" \
		"snapcache.strategy = '$(SNAPCACHE_STRATEGY)'" \
		"snapcache.verify_rate = $(SNAPCACHE_VERIFY_RATE)" \
		$(if $(findstring --enable-cassert,$(configure_args)), \
			"snapcache.debug_share_min_xids = 1" "snapcache.debug_sweep_idle_visits = 4") \
		"max_prepared_transactions = 10" \
		"autovacuum = off"

# The tests load these modules by their paths; they are never installed.
test-module: tmp_built_for
	+@$(MKDIR_P) tmp_module
	$(MAKE) -C tmp_module -f $(abspath $(root))/t/module/Makefile \
		VPATH=$(abspath $(root))/t/module PG_CONFIG='$(bindir)/pg_config' all
	$(MAKE) -C tmp_module -f $(abspath $(root))/t/witness/Makefile \
		VPATH=$(abspath $(root))/t/witness PG_CONFIG='$(bindir)/pg_config' all
	$(MAKE) -C tmp_module -f $(abspath $(root))/t/property/Makefile \
		VPATH=$(abspath $(root))/t/property PG_CONFIG='$(bindir)/pg_config' all

endif # PGXS goals

ifneq ($(filter $(TOOL_GOALS),$(MAKECMDGOALS)),)
include $(root)/tools/goals.mk
endif

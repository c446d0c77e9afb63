-- The routines of bench/module.  MODULE_PATHNAME becomes its absolute path.

CREATE FUNCTION bench_pin(skip int) RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE PROCEDURE bench_snapshot(situation text, as_statement bool, samples int,
								OUT ns float8, OUT p99_ns float8)
	AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE PROCEDURE bench_short_commits(samples int,
									 OUT ns float8, OUT p99_ns float8)
	AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION bench_begin_xid(subxids int) RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION bench_end_xid() RETURNS float8
	AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE PROCEDURE bench_end_xids(rate float8, listed bool, seconds float8,
								OUT done float8, OUT elapsed float8)
	AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE PROCEDURE bench_take_snapshots(seconds float8,
									  OUT done float8, OUT elapsed float8)
	AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE PROCEDURE bench_cache_lines(operation text, samples int,
								   OUT lines_read float8,
								   OUT lines_written float8)
	AS 'MODULE_PATHNAME' LANGUAGE C;

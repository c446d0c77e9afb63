/* snapcache--1.0.sql */

-- complain if script is sourced in psql, rather than via CREATE EXTENSION
\echo Use "CREATE EXTENSION snapcache" to load this file. \quit

CREATE FUNCTION snapcache_stats(
    OUT state text,
    OUT hits bigint,
    OUT local_hits bigint,
    OUT shared_hits bigint,
    OUT misses bigint,
    OUT waits bigint,
    OUT invalidations bigint,
    OUT verified bigint,
    OUT mismatches bigint,
    OUT hit_ratio float8,
    OUT stats_reset timestamptz,
    OUT strategy text,
    OUT fallbacks_locked bigint,
    OUT fallbacks_promotion bigint,
    OUT fallbacks_unlisted bigint,
    OUT fallbacks_subtrans bigint,
    OUT subtrans_map_hits bigint
)
RETURNS record
AS 'MODULE_PATHNAME'
LANGUAGE C STRICT VOLATILE PARALLEL SAFE;

COMMENT ON FUNCTION snapcache_stats() IS
    'state of the snapshot cache, and its counters for the whole server';

CREATE VIEW snapcache_stats AS SELECT * FROM snapcache_stats();

COMMENT ON VIEW snapcache_stats IS
    'state of the snapshot cache, and its counters for the whole server';

GRANT SELECT ON snapcache_stats TO PUBLIC;

CREATE FUNCTION snapcache_reset()
RETURNS timestamptz
AS 'MODULE_PATHNAME'
LANGUAGE C STRICT VOLATILE PARALLEL SAFE;

COMMENT ON FUNCTION snapcache_reset() IS
    'zero the counters of the snapshot cache and return the time';

REVOKE ALL ON FUNCTION snapcache_reset() FROM PUBLIC;

CREATE FUNCTION snapcache_snapshot(
    OUT xmin xid,
    OUT xmax xid,
    OUT xid_count integer,
    OUT subxid_count integer,
    OUT overflowed boolean,
    OUT valid boolean
)
RETURNS record
AS 'MODULE_PATHNAME'
LANGUAGE C STRICT VOLATILE PARALLEL SAFE;

COMMENT ON FUNCTION snapcache_snapshot() IS
    'summary of the snapshot that is in shared memory now';

CREATE FUNCTION snapcache_advice(
    OUT worthwhile boolean,
    OUT estimated_saving float8,
    OUT main_cause text,
    OUT reason text,
    OUT statements bigint,
    OUT samples bigint,
    OUT scans_per_statement float8,
    OUT scan_microseconds float8,
    OUT snapshot_xids float8,
    OUT overflowed_share float8,
    OUT subtrans_lookups_per_statement float8,
    OUT saving_scans float8,
    OUT saving_searches float8,
    OUT saving_subtrans float8
)
RETURNS record
AS 'MODULE_PATHNAME'
LANGUAGE C STRICT VOLATILE PARALLEL SAFE;

COMMENT ON FUNCTION snapcache_advice() IS
    'estimate of what the snapshot cache would save, or is saving, under the load since the last reset';

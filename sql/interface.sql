CREATE EXTENSION snapcache;

-- Settings
SELECT name, vartype, context, boot_val, unit
FROM pg_settings WHERE name LIKE 'snapcache.%' AND context <> 'internal'
ORDER BY name COLLATE "C";
SET snapcache.verify_rate = 2;
SET snapcache.strategy = rebuild;
SET snapcache.enable = off;

-- Release
SELECT snapcache_version() = current_setting('snapcache.version') AS same,
       snapcache_version() LIKE extversion || '.%' AS current
FROM pg_extension WHERE extname = 'snapcache';
SET snapcache.version = '1.0.0';

-- Statistics
SELECT attname, atttypid::regtype
FROM pg_attribute WHERE attrelid = 'snapcache_stats'::regclass ORDER BY attnum;

SELECT state, hits > 0 AS served, hits = local_hits + shared_hits AS adds_up,
       hit_ratio = hits::float8 / (hits + misses) AS ratio, mismatches,
       strategy = current_setting('snapcache.strategy') AS strategy
FROM snapcache_stats;

SELECT snapcache_reset() AS reset_at \gset
SELECT stats_reset = :'reset_at' AS same_time FROM snapcache_stats;

SET snapcache.enabled = off;
SELECT state FROM snapcache_stats;
RESET snapcache.enabled;

-- With nothing running, the shared snapshot is the query's own
SELECT s.xmin = pg_snapshot_xmin(c)::xid AS xmin,
       s.xmax = pg_snapshot_xmax(c)::xid AS xmax,
       xid_count, subxid_count, overflowed, valid
FROM snapcache_snapshot() s, pg_current_snapshot() c;

-- Activity
SELECT attname, atttypid::regtype
FROM pg_attribute WHERE attrelid = 'snapcache_activity'::regclass ORDER BY attnum;

-- Privileges
CREATE ROLE regress_snapcache_user;
SET ROLE regress_snapcache_user;
SELECT state FROM snapcache_stats;
SELECT valid FROM snapcache_snapshot();
SELECT snapcache_reset();
SET snapcache.enabled = off;
SET snapcache.verify_rate = 0;
SET snapcache.resolve_overflow = on;
SET snapcache.sample = off;
SET snapcache.log_overflow_min_duration = -1;
RESET ROLE;
GRANT EXECUTE ON FUNCTION snapcache_reset() TO regress_snapcache_user;
SET ROLE regress_snapcache_user;
SELECT snapcache_reset() IS NOT NULL AS granted;
RESET ROLE;

DROP EXTENSION snapcache;
DROP ROLE regress_snapcache_user;

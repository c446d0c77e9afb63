/* snapcache--1.1--1.2.sql */

-- complain if script is sourced in psql, rather than via ALTER EXTENSION
\echo Use "ALTER EXTENSION snapcache UPDATE TO '1.2'" to load this file. \quit

-- A server that has not been restarted still runs the library of an earlier
-- release, which lacks this function.
DO $$
BEGIN
    CREATE FUNCTION snapcache_version()
    RETURNS text
    AS 'MODULE_PATHNAME'
    LANGUAGE C STRICT STABLE PARALLEL SAFE;
EXCEPTION WHEN undefined_function THEN
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = 'the loaded snapcache library is older than version 1.2 of the extension',
        HINT = 'Restart the server to load the new library, then run this command again.';
END
$$;

COMMENT ON FUNCTION snapcache_version() IS
    'release of the snapcache library that is loaded';

-- Change this only through the two functions.  pg_dump must be able to read it.
CREATE TABLE snapcache_prune_list (relation regclass PRIMARY KEY) USING heap;
GRANT SELECT ON snapcache_prune_list TO PUBLIC;
SELECT pg_catalog.pg_extension_config_dump('snapcache_prune_list',
    'WHERE relation::pg_catalog.oid IN (SELECT oid FROM pg_catalog.pg_class)');

CREATE FUNCTION snapcache_prune_list_changed()
RETURNS trigger
AS 'MODULE_PATHNAME'
LANGUAGE C;

CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON snapcache_prune_list
FOR EACH ROW EXECUTE FUNCTION snapcache_prune_list_changed();
CREATE TRIGGER truncated AFTER TRUNCATE ON snapcache_prune_list
FOR EACH STATEMENT EXECUTE FUNCTION snapcache_prune_list_changed();
ALTER TABLE snapcache_prune_list ENABLE ALWAYS TRIGGER changed, ENABLE ALWAYS TRIGGER truncated;

CREATE FUNCTION snapcache_prune_add(relation regclass)
RETURNS boolean
AS 'MODULE_PATHNAME'
LANGUAGE C STRICT;

CREATE FUNCTION snapcache_prune_remove(relation regclass)
RETURNS boolean
AS 'MODULE_PATHNAME'
LANGUAGE C STRICT;

CREATE FUNCTION snapcache_pruning(
    OUT relation regclass,
    OUT removed bigint,
    OUT last_pruned timestamptz,
    OUT holder_pid integer,
    OUT reason text)
RETURNS SETOF record
AS 'MODULE_PATHNAME'
LANGUAGE C STRICT STABLE PARALLEL RESTRICTED ROWS 10;

CREATE VIEW snapcache_pruning AS SELECT * FROM snapcache_pruning();
GRANT SELECT ON snapcache_pruning TO PUBLIC;

COMMENT ON TABLE snapcache_prune_list IS
    'tables that are pruned around old transactions; see snapcache_prune_add()';
COMMENT ON FUNCTION snapcache_prune_list_changed() IS
    'trigger that has the pruning worker read snapcache_prune_list again';
COMMENT ON FUNCTION snapcache_prune_add(regclass) IS
    'keep pruning this table while an old transaction is open; false if it was listed already';
COMMENT ON FUNCTION snapcache_prune_remove(regclass) IS
    'stop pruning this table around old transactions; false if it was not listed';
COMMENT ON FUNCTION snapcache_pruning() IS
    'the rows of the view snapcache_pruning';
COMMENT ON VIEW snapcache_pruning IS
    'what has been removed from each listed table, and what keeps more from being removed';
COMMENT ON COLUMN snapcache_pruning.relation IS
    'the listed table; a partitioned one stands for its partitions';
COMMENT ON COLUMN snapcache_pruning.removed IS
    'row versions that have been removed since the table was listed or the server started';
COMMENT ON COLUMN snapcache_pruning.last_pruned IS
    'when the last of them was removed';
COMMENT ON COLUMN snapcache_pruning.holder_pid IS
    'the process that the reason is about, if it is about one that is known';
COMMENT ON COLUMN snapcache_pruning.reason IS
    'what keeps more from being removed; null if nothing does';

CREATE FUNCTION snapcache_overflow_counts(
    OUT application_name text,
    OUT usesysid oid,
    OUT transactions bigint,
    OUT seconds float8,
    OUT max_subxid_count integer,
    OUT last_ended timestamptz
)
RETURNS SETOF record
AS 'MODULE_PATHNAME'
LANGUAGE C STRICT VOLATILE PARALLEL SAFE ROWS 10;

COMMENT ON FUNCTION snapcache_overflow_counts() IS
    'the rows of the view snapcache_overflows';

CREATE VIEW snapcache_overflows WITH (security_invoker) AS
    SELECT application_name, rolname AS usename, transactions, seconds,
           max_subxid_count, last_ended
    FROM snapcache_overflow_counts()
    LEFT JOIN pg_catalog.pg_roles r ON r.oid = usesysid
    ORDER BY seconds DESC;

COMMENT ON VIEW snapcache_overflows IS
    'transactions that have overflowed since the last reset, by application and role';

GRANT SELECT ON snapcache_overflows TO PUBLIC;

CREATE FUNCTION snapcache_horizons(
    OUT kind text,
    OUT pid integer,
    OUT gid text,
    OUT slot_name name,
    OUT datid oid,
    OUT oldest_xid xid,
    OUT age integer,
    OUT first_seen timestamptz,
    OUT catalogs_only boolean,
    OUT all_databases boolean,
    OUT pruning_passes boolean,
    OUT reason text,
    OUT command text
)
RETURNS SETOF record
AS 'MODULE_PATHNAME'
LANGUAGE C STRICT VOLATILE PARALLEL RESTRICTED ROWS 10;

COMMENT ON FUNCTION snapcache_horizons() IS
    'what the view snapcache_holders adds to the system views';

-- As invoker, so that it shows nobody more than the system views do.
CREATE VIEW snapcache_holders WITH (security_invoker) AS
    SELECT h.kind,
           CASE WHEN h.kind IN ('session', 'standby') THEN a.application_name
                ELSE coalesce(h.gid, h.slot_name::text) END AS name,
           h.age,
           CASE h.kind WHEN 'session' THEN coalesce(a.xact_start, h.first_seen)
                       ELSE coalesce(p.prepared, h.first_seen) END AS since,
           d.datname,
           CASE WHEN h.catalogs_only THEN 'catalogs' ELSE 'tables' END AS holds,
           h.all_databases, h.pruning_passes, h.reason, h.command,
           CASE h.kind
               WHEN 'session' THEN
                   'The session is disconnected, and its transaction is rolled back.'
               WHEN 'prepared transaction' THEN
                   'Run this in its database. Its changes are lost, so first ask its transaction manager whether it must be committed.'
               WHEN 'standby' THEN
                   'Run this on the standby, where queries may then be canceled and logical slots invalidated. To end just the oldest query, read snapcache_holders there.'
               WHEN 'physical slot' THEN
                   'WAL is no longer kept for its standby, which may then need a new base backup.'
               WHEN 'logical slot' THEN
                   'Its consumer loses the changes that it has not read, and must copy the data again.'
           END AS consequence,
           h.pid, h.slot_name, coalesce(a.usename, p.owner) AS usename, a.client_addr,
           a.state, a.query, h.oldest_xid
    FROM snapcache_horizons() h
    LEFT JOIN pg_catalog.pg_stat_activity a ON a.pid = h.pid
    LEFT JOIN pg_catalog.pg_prepared_xacts p
        ON h.kind = 'prepared transaction' AND p.transaction = h.oldest_xid
    LEFT JOIN pg_catalog.pg_database d ON d.oid = h.datid
    ORDER BY h.age DESC;

COMMENT ON VIEW snapcache_holders IS
    'what holds back the cleanup of dead row versions, and how to end it';

GRANT SELECT ON snapcache_holders TO PUBLIC;

CREATE FUNCTION snapcache_dead_reads(
    OUT relation regclass,
    OUT n_dead_tup bigint,
    OUT n_live_tup bigint,
    OUT dead_pages_per_statement bigint,
    OUT dead_pages_per_second bigint,
    OUT listed boolean,
    OUT prunable boolean,
    OUT reason text
)
RETURNS SETOF record
AS 'MODULE_PATHNAME'
LANGUAGE C STRICT VOLATILE PARALLEL RESTRICTED ROWS 10;

COMMENT ON FUNCTION snapcache_dead_reads() IS
    'the rows of the view snapcache_slowed_tables';

CREATE VIEW snapcache_slowed_tables WITH (security_invoker) AS
    SELECT * FROM snapcache_dead_reads();

COMMENT ON VIEW snapcache_slowed_tables IS
    'tables of this database in which statements are stepping over dead row versions';

GRANT SELECT ON snapcache_slowed_tables TO PUBLIC;

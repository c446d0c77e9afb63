/* snapcache--1.0--1.2.sql */

-- complain if script is sourced in psql, rather than via ALTER EXTENSION
\echo Use "ALTER EXTENSION snapcache UPDATE TO '1.2'" to load this file. \quit

-- The same as going through 1.1, except that the library is checked first.
-- CREATE EXTENSION takes this path too.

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

CREATE FUNCTION snapcache_resolve_stats(
    OUT resolved bigint,
    OUT unresolved bigint,
    OUT unresolved_too_many bigint,
    OUT unresolved_catching_up bigint,
    OUT unresolved_too_old bigint,
    OUT unresolved_failed bigint
)
RETURNS record
AS 'MODULE_PATHNAME'
LANGUAGE C STRICT VOLATILE PARALLEL SAFE;

COMMENT ON FUNCTION snapcache_resolve_stats() IS
    'counters of snapcache.resolve_overflow for the whole server';

CREATE OR REPLACE VIEW snapcache_stats AS
    SELECT * FROM snapcache_stats(), snapcache_resolve_stats();

CREATE FUNCTION snapcache_subxids(
    OUT pid integer,
    OUT xid xid,
    OUT subxid_count integer,
    OUT overflowed boolean
)
RETURNS SETOF record
AS 'MODULE_PATHNAME'
LANGUAGE C STRICT VOLATILE PARALLEL SAFE;

COMMENT ON FUNCTION snapcache_subxids() IS
    'number of subtransactions of each running transaction that has written';

-- As invoker, so that it shows nobody more than the system views do.
CREATE VIEW snapcache_activity WITH (security_invoker) AS
    WITH holders AS (
        SELECT pid, NULL::text AS gid, datname, usename, application_name, state,
               xact_start, query, backend_xid, backend_xmin
        FROM pg_catalog.pg_stat_activity
        WHERE backend_xid IS NOT NULL OR backend_xmin IS NOT NULL
        UNION ALL
        SELECT NULL, gid, database, owner, NULL, 'prepared',
               prepared, NULL, transaction, NULL
        FROM pg_catalog.pg_prepared_xacts)
    SELECT h.pid, gid, datname, usename, application_name, state, xact_start, query,
           backend_xid, pg_catalog.age(backend_xid) AS xid_age,
           backend_xmin, pg_catalog.age(backend_xmin) AS xmin_age,
           CASE WHEN backend_xid IS NULL THEN 0 ELSE subxid_count END AS subxid_count,
           backend_xid IS NOT NULL AND overflowed AS overflowed
    FROM holders h
    LEFT JOIN snapcache_subxids() s
        ON s.xid = backend_xid AND s.pid IS NOT DISTINCT FROM h.pid;

COMMENT ON VIEW snapcache_activity IS
    'sessions and prepared transactions that hold an xid or an xmin, and their subtransactions';

GRANT SELECT ON snapcache_activity TO PUBLIC;

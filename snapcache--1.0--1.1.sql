/* snapcache--1.0--1.1.sql */

-- complain if script is sourced in psql, rather than via ALTER EXTENSION
\echo Use "ALTER EXTENSION snapcache UPDATE TO '1.1'" to load this file. \quit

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

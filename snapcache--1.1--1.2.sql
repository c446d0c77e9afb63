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

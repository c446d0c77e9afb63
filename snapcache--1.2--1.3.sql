/* snapcache--1.2--1.3.sql */

-- complain if script is sourced in psql, rather than via ALTER EXTENSION
\echo Use "ALTER EXTENSION snapcache UPDATE TO '1.3'" to load this file. \quit

-- A server that has not been restarted still runs the library of an earlier
-- release, which lacks this function.
DO $$
BEGIN
    CREATE FUNCTION snapcache_prune_list_insert()
    RETURNS trigger
    AS 'MODULE_PATHNAME'
    LANGUAGE C;
EXCEPTION WHEN undefined_function THEN
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = 'the loaded snapcache library is older than version 1.3 of the extension',
        HINT = 'Restart the server to load the new library, then run this command again.';
END
$$;

CREATE FUNCTION snapcache_run_as(role oid, command text)
RETURNS void
AS 'MODULE_PATHNAME'
LANGUAGE C STRICT;

-- The list becomes a security label on each table, and snapcache_prune_list a view
-- of those.  What users have granted on it, or built on it, moves to the view.
--
-- Users' objects are defined with only pg_catalog in the path.
DO $$
DECLARE
    old regclass := 'snapcache_prune_list';
    path text := pg_catalog.current_setting('search_path');
    schema text;
    owner oid;
    roles oid[];
    commands text[];
BEGIN
    LOCK snapcache_prune_list;
    SET LOCAL search_path = pg_catalog, pg_temp;
    SET LOCAL session_replication_role = origin;
    SELECT relnamespace::regnamespace, relowner INTO schema, owner FROM pg_class WHERE oid = old;

    SELECT array_agg(role), array_agg(command) INTO roles, commands FROM (
        SELECT DISTINCT c.relowner, 'CREATE OR REPLACE' || substr(pg_get_ruledef(r.oid), 7)
        FROM pg_depend d
        JOIN pg_rewrite r ON (d.classid, d.objid) = ('pg_rewrite'::regclass, r.oid)
        JOIN pg_class c ON c.oid = r.ev_class
        WHERE (d.refclassid, d.refobjid) = ('pg_class'::regclass, old) AND c.oid <> old AND c.relkind <> 'm'
        UNION ALL
        SELECT DISTINCT p.proowner, pg_get_functiondef(p.oid)
        FROM pg_depend d
        JOIN pg_proc p ON (d.classid, d.objid) = ('pg_proc'::regclass, p.oid)
        WHERE (d.refclassid, d.refobjid) = ('pg_class'::regclass, old)
        UNION ALL
        SELECT owner, format('REVOKE ALL ON %s FROM PUBLIC', old)
        WHERE NOT has_table_privilege('public', old, 'SELECT')
        UNION ALL
        SELECT owner, format('GRANT SELECT %s ON %s TO %s %s', columns, old,
                             CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                             CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
        FROM (SELECT '', relacl FROM pg_class WHERE oid = old
              UNION ALL
              SELECT '(relation)', attacl FROM pg_attribute WHERE attrelid = old AND attnum = 1) a (columns, acl),
             aclexplode(acl)
        WHERE privilege_type = 'SELECT' AND grantee <> owner) steps (role, command);

    EXECUTE format('ALTER EXTENSION snapcache DROP TABLE %s', old);
    EXECUTE format('ALTER TABLE %s RENAME TO snapcache_prune_list_1_2', old);
    PERFORM set_config('search_path', path, true);

    -- With its owner's rights, LOCK on the view would let a user lock the catalogs.
    CREATE VIEW snapcache_prune_list WITH (security_invoker) AS
        SELECT c.oid::pg_catalog.regclass AS relation
        FROM pg_catalog.pg_seclabel l
        JOIN pg_catalog.pg_class c ON c.oid OPERATOR(pg_catalog.=) l.objoid
        WHERE l.provider OPERATOR(pg_catalog.=) 'snapcache' AND l.label OPERATOR(pg_catalog.=) 'prune'
          AND l.classoid OPERATOR(pg_catalog.=) c.tableoid;

    -- A dump of version 1.2 copies its rows here.  Only a table's owner can list it.
    CREATE TRIGGER restore INSTEAD OF INSERT ON snapcache_prune_list
    FOR EACH ROW EXECUTE FUNCTION snapcache_prune_list_insert();
    GRANT SELECT, INSERT ON snapcache_prune_list TO PUBLIC;

    SET LOCAL search_path = pg_catalog, pg_temp;
    EXECUTE format('INSERT INTO %s.snapcache_prune_list
                    SELECT c.oid FROM ONLY %s l (relation) JOIN pg_class c ON c.oid = l.relation
                    WHERE c.relkind IN (''r'', ''p'')', schema, old);
    EXECUTE format('ALTER VIEW %s.snapcache_prune_list OWNER TO %s', schema, owner::regrole);
    EXECUTE format('SELECT %s.snapcache_run_as(role, command) FROM unnest($1, $2) s (role, command)', schema)
        USING roles, commands;

    BEGIN
        EXECUTE format('DROP TABLE %s', old);
    EXCEPTION WHEN dependent_objects_still_exist THEN
        GET STACKED DIAGNOSTICS schema = PG_EXCEPTION_DETAIL;
        RAISE dependent_objects_still_exist USING
            MESSAGE = 'cannot replace table snapcache_prune_list with a view, because other objects depend on it',
            DETAIL = replace(schema, 'snapcache_prune_list_1_2', 'snapcache_prune_list'),
            HINT = 'Drop those objects, run this command again, and then create them anew.';
    END;
    PERFORM set_config('search_path', path, true);
END
$$;

DROP FUNCTION snapcache_prune_list_changed(), snapcache_run_as(oid, text);

COMMENT ON VIEW snapcache_prune_list IS
    'tables that are pruned around old transactions; see snapcache_prune_add()';
COMMENT ON COLUMN snapcache_prune_list.relation IS
    'a table that has the security label "prune" of snapcache';
COMMENT ON FUNCTION snapcache_prune_list_insert() IS
    'trigger that lists the tables of a dump that was made with version 1.2';

CREATE FUNCTION snapcache_prune_add_schema(schema regnamespace)
RETURNS boolean
AS 'MODULE_PATHNAME'
LANGUAGE C STRICT;

CREATE FUNCTION snapcache_prune_remove_schema(schema regnamespace)
RETURNS boolean
AS 'MODULE_PATHNAME'
LANGUAGE C STRICT;

COMMENT ON FUNCTION snapcache_prune_add_schema(regnamespace) IS
    'list the tables that this schema has or will have; false if it was listed already';
COMMENT ON FUNCTION snapcache_prune_remove_schema(regnamespace) IS
    'unlist this schema, and exclude it if all tables are pruned; false if there was nothing to do';
COMMENT ON FUNCTION snapcache_prune_remove(regclass) IS
    'unlist this table, and exclude it if all tables or its schema are pruned; false if there was nothing to do';
COMMENT ON VIEW snapcache_pruning IS
    'what has been removed from each table that is listed or hot, and what keeps more from being removed';
COMMENT ON COLUMN snapcache_pruning.relation IS
    'the table; a partitioned one stands for its partitions';

CREATE FUNCTION snapcache_prune_checks(OUT checked bigint, OUT mismatches bigint)
AS 'MODULE_PATHNAME'
LANGUAGE C STRICT STABLE PARALLEL SAFE;

COMMENT ON FUNCTION snapcache_prune_checks() IS
    'snapshots that were tested against removed row versions, and how many saw one';

CREATE FUNCTION snapcache_standby_holders(
    OUT walsender_pid integer,
    OUT standby text,
    OUT pid integer,
    OUT slot_name text,
    OUT datid oid,
    OUT usesysid oid,
    OUT application_name text,
    OUT xact_start timestamptz,
    OUT query text
)
RETURNS SETOF record
AS 'MODULE_PATHNAME'
LANGUAGE C STRICT VOLATILE PARALLEL RESTRICTED ROWS 10;

COMMENT ON FUNCTION snapcache_standby_holders() IS
    'what the view snapcache_holders says of queries and slots on standbys';

CREATE OR REPLACE VIEW snapcache_holders WITH (security_invoker) AS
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
               WHEN 'standby' THEN CASE
                   WHEN s.pid IS NOT NULL THEN
                       'Run this on the standby. The session there is disconnected.'
                   WHEN s.slot_name IS NOT NULL THEN
                       'Run this on the standby. Whoever uses that slot may then need a new copy of the data.'
                   ELSE
                       'Run this on the standby, where queries may then be canceled and logical slots invalidated. To keep them, prune the slowed tables instead, with snapcache preloaded there too.'
                   END
               WHEN 'physical slot' THEN
                   'WAL is no longer kept for its standby, which may then need a new base backup.'
               WHEN 'logical slot' THEN
                   'Its consumer loses the changes that it has not read, and must copy the data again.'
           END AS consequence,
           h.pid, h.slot_name, coalesce(a.usename, p.owner) AS usename, a.client_addr,
           a.state, a.query, h.oldest_xid,
           s.standby AS standby_name, s.pid AS standby_pid, s.slot_name AS standby_slot,
           s.application_name AS standby_application, s.xact_start AS standby_xact_start,
           s.query AS standby_query
    FROM snapcache_horizons() h
    LEFT JOIN pg_catalog.pg_stat_activity a ON a.pid = h.pid
    LEFT JOIN pg_catalog.pg_prepared_xacts p
        ON h.kind = 'prepared transaction' AND p.transaction = h.oldest_xid
    LEFT JOIN pg_catalog.pg_database d ON d.oid = h.datid
    LEFT JOIN snapcache_standby_holders() s ON s.walsender_pid = h.pid AND h.kind = 'standby' AND NOT h.catalogs_only
    ORDER BY h.age DESC;

COMMENT ON EXTENSION snapcache IS 'keep old transactions and many savepoints from slowing the server';

-- A transaction sees its own changes command by command.  Each rollback here
-- moves xmax past the transaction's xids, so they reach the shared snapshot.
CREATE EXTENSION snapcache;
CREATE TABLE t (n int);

BEGIN;
INSERT INTO t VALUES (1);
SAVEPOINT a;
INSERT INTO t VALUES (2);
DECLARE two_rows CURSOR FOR SELECT n FROM t ORDER BY n;
SAVEPOINT b;
INSERT INTO t VALUES (3);
ROLLBACK TO b;
INSERT INTO t VALUES (4);
SELECT n FROM t ORDER BY n;
FETCH ALL two_rows;

-- Others would see us running; we don't
SELECT xid_count, subxid_count FROM snapcache_snapshot();
SELECT count(*) FROM pg_snapshot_xip(pg_current_snapshot());
SELECT pg_snapshot_xmin(pg_current_snapshot()) = pg_current_xact_id() AS own_xmin;

ROLLBACK TO a;
SELECT n FROM t ORDER BY n;

-- Past every limit on subtransactions, with each third one rolled back
DO $$
BEGIN
    FOR i IN 1..900 LOOP
        BEGIN
            INSERT INTO t VALUES (10);
            PERFORM 1 / (i % 3);
        EXCEPTION WHEN division_by_zero THEN
        END;
    END LOOP;
END $$;
SELECT count(*), sum(n) FROM t;
SELECT overflowed FROM snapcache_snapshot();
COMMIT;

SELECT count(*), sum(n) FROM t;
SELECT xid_count, subxid_count, overflowed FROM snapcache_snapshot();
SELECT state, mismatches FROM snapcache_stats;

DROP TABLE t;
DROP EXTENSION snapcache;

-- Accounts whose total never changes, and procedures that work on them and
-- check them.  A broken invariant raises an error.
--
-- Each keep_* procedure runs a batch of transactions and returns, because a
-- backend reloads its settings only between statements.

CREATE TABLE checking (id int PRIMARY KEY, balance int) WITH (fillfactor = 20);
CREATE TABLE savings (id int PRIMARY KEY, balance int) WITH (fillfactor = 20);
INSERT INTO checking SELECT generate_series(1, 50), 1000;
INSERT INTO savings TABLE checking;

CREATE VIEW books AS
    SELECT format('%s accounts hold %s', count(*), sum(balance)) AS summary,
           sum(hashint4(balance + id)) AS digest
    FROM (TABLE checking UNION ALL TABLE savings) accounts;

CREATE TABLE counter AS SELECT 1::bigint AS n;
CREATE TABLE tally AS SELECT 0::bigint AS hits, 0::bigint AS shared_hits;
CREATE UNLOGGED TABLE padding ();

-- One row to a page, and an index so slow to build that the later pages are
-- updated and pruned while the build's snapshot still needs their rows.
CREATE FUNCTION slowly(id int) RETURNS int IMMUTABLE LANGUAGE sql
    AS 'SELECT id FROM pg_sleep(0.02)';
CREATE TABLE passbooks (id int, stamps int, paper char(500)) WITH (fillfactor = 10);
INSERT INTO passbooks SELECT generate_series(1, 6), 0, '';
CREATE INDEX slow_index ON passbooks (slowly(id));

-- Sequences obey no snapshot, so they carry news between connections.
CREATE UNLOGGED SEQUENCE acknowledged;
CREATE UNLOGGED SEQUENCE transfers;

-- Checking is locked before savings, so transfers cannot deadlock.  The credit
-- is made by the last of the subtransactions, and one more is rolled back.
CREATE PROCEDURE transfer(subxacts int) LANGUAGE plpgsql AS $$
DECLARE
    source int := 1 + floor(random() * 50);
    target int := 1 + floor(random() * 50);
    amount int := 1 + floor(random() * 100);
BEGIN
    amount := amount * CASE WHEN random() < 0.5 THEN -1 ELSE 1 END;
    UPDATE checking SET balance = balance - amount WHERE id = source;
    IF subxacts = 0 THEN
        UPDATE savings SET balance = balance + amount WHERE id = target;
        RETURN;
    END IF;

    FOR i IN 1..subxacts LOOP
        BEGIN
            IF i < subxacts THEN
                INSERT INTO padding DEFAULT VALUES;
            ELSE
                UPDATE savings SET balance = balance + amount WHERE id = target;
            END IF;
        EXCEPTION WHEN division_by_zero THEN
        END;
    END LOOP;
    BEGIN
        UPDATE savings SET balance = balance + 1000 WHERE id = target;
        RAISE division_by_zero;
    EXCEPTION WHEN division_by_zero THEN
    END;
END $$;

CREATE PROCEDURE keep_transferring() LANGUAGE plpgsql AS $$
DECLARE
    draw float8;
BEGIN
    FOR batch IN 1..100 LOOP
        draw := random();
        CALL transfer(CASE WHEN draw < 0.01 THEN 300 WHEN draw < 0.04 THEN 70
                           WHEN draw < 0.3 THEN 3 ELSE 0 END);

        -- A transaction that has an xid takes snapshots too, and builds them.
        PERFORM FROM tally;
        IF random() < 0.1 THEN
            ROLLBACK;
        ELSE
            COMMIT;
            PERFORM nextval('transfers');
        END IF;
    END LOOP;
END $$;

CREATE PROCEDURE audit() LANGUAGE plpgsql AS $$
DECLARE
    first books;
    second books;
BEGIN
    SELECT * INTO first FROM books;
    SELECT * INTO second FROM books;
    IF first.summary <> '100 accounts hold 100000' OR second.summary <> first.summary THEN
        RAISE 'the total has changed: %, then %', first.summary, second.summary;
    END IF;
    IF current_setting('transaction_isolation') <> 'read committed' AND first <> second THEN
        RAISE 'a read was not repeatable';
    END IF;
END $$;

CREATE PROCEDURE keep_auditing() LANGUAGE plpgsql AS $$
BEGIN
    FOR batch IN 1..100 LOOP
        CALL audit();
        COMMIT;
    END LOOP;
END $$;

-- Run by one connection only.
CREATE PROCEDURE keep_counting() LANGUAGE plpgsql AS $$
DECLARE
    committed bigint;
BEGIN
    FOR batch IN 1..100 LOOP
        UPDATE counter SET n = n + 1 RETURNING n INTO STRICT committed;
        COMMIT;
        PERFORM setval('acknowledged', committed);
    END LOOP;
END $$;

CREATE PROCEDURE keep_watching() LANGUAGE plpgsql AS $$
DECLARE
    least_expected bigint;
    seen bigint := 0;
BEGIN
    FOR batch IN 1..100 LOOP
        FOR i IN 1..20 LOOP
            least_expected := greatest(seen, pg_sequence_last_value('acknowledged'));
            SELECT n INTO STRICT seen FROM counter;
            IF seen < least_expected THEN
                RAISE 'commit % was acknowledged, but % is visible', least_expected, seen;
            END IF;
        END LOOP;
        COMMIT;
    END LOOP;
END $$;

CREATE PROCEDURE keep_stamping() LANGUAGE plpgsql AS $$
BEGIN
    FOR batch IN 1..20 LOOP
        UPDATE passbooks SET stamps = stamps + 1;
        COMMIT;
        PERFORM pg_sleep(0.005);
    END LOOP;
END $$;

-- Hits between the read and the reset are lost, so the tally is a lower bound.
CREATE PROCEDURE keep_tallying() LANGUAGE plpgsql AS $$
DECLARE
    s snapcache_stats;
BEGIN
    FOR batch IN 1..10 LOOP
        SELECT * INTO s FROM snapcache_stats;
        PERFORM snapcache_reset(), snapcache_snapshot();
        IF s.state = 'suspended' OR s.mismatches <> 0 OR
           s.hits <> s.local_hits + s.shared_hits OR
           least(s.local_hits, s.shared_hits, s.misses, s.waits, s.invalidations) < 0 THEN
            RAISE 'bad statistics: %', s;
        END IF;
        UPDATE tally SET hits = hits + s.hits, shared_hits = shared_hits + s.shared_hits;
        COMMIT;
        PERFORM pg_sleep(0.005);
    END LOOP;
END $$;

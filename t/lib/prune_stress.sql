-- For SnapcacheLoad.pm.  Transfers keep the accounts' total at zero,
-- and each adds one to the counter and, for good, a row to the ledger.

CREATE EXTENSION amcheck;

CREATE TABLE accounts (id int PRIMARY KEY, balance int, tag int, note text, filler char(200));
CREATE INDEX ON accounts (tag) WHERE tag >= 0;
ALTER TABLE accounts ALTER note SET STORAGE EXTERNAL;
INSERT INTO accounts SELECT i, 0, 0, CASE i % 10 WHEN 0 THEN repeat('x', 3000) END, ''
FROM generate_series(1, 40) i;

CREATE TABLE counter (id int PRIMARY KEY, n int, filler char(200));
INSERT INTO counter VALUES (1, 0, '');
CREATE TABLE ledger (n int);
CREATE TABLE visits (n int);

CREATE TABLE parents (id serial PRIMARY KEY, n int DEFAULT 0, filler char(500) DEFAULT '');
CREATE TABLE children (parent int REFERENCES parents ON DELETE CASCADE);
INSERT INTO parents SELECT FROM generate_series(1, 5);

SELECT snapcache_prune_add(t) FROM unnest('{accounts,counter,parents,children}'::regclass[]) t;

-- One that is to be rolled back must leave the parents alone.  Stock PostgreSQL can
-- let in an orphan if a key's lock meets such an update, and another follows at once.
CREATE FUNCTION transfer(a int, b int, amount int, commits bool DEFAULT true) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO counter AS c VALUES (1) ON CONFLICT (id) DO UPDATE SET n = c.n + 1;
	UPDATE accounts SET balance = balance - amount WHERE id = a;
	BEGIN
		UPDATE accounts SET balance = balance + amount, tag = tag + amount % 2,
			note = translate(note, 'xy', 'yx') WHERE id = b;
	EXCEPTION WHEN division_by_zero THEN END;
	INSERT INTO ledger VALUES (1);
	UPDATE parents SET n = n + 1 WHERE commits;
	IF commits AND amount < 10 THEN
		DELETE FROM parents WHERE id = (SELECT min(id) FROM parents);
		INSERT INTO parents DEFAULT VALUES;
	END IF;
END $$;

-- Each snapshot should show the same shape, '40 0 40 5 0'.
CREATE VIEW books AS
SELECT concat_ws(' ', count(*), sum(balance), (SELECT count(id) FROM accounts WHERE id > 0),
		(SELECT count(*) FROM parents WHERE id > 0),
		(SELECT n FROM counter WHERE id = 1) - (SELECT count(*) FROM ledger)) AS shape,
	md5(string_agg(concat(id, balance, tag, note), ',' ORDER BY id)) AS checksum,
	(SELECT n FROM counter WHERE id = 1) AS transfers
FROM accounts WHERE tag >= 0;

-- What a snapshot shows by one kind of scan.  Raises if an invariant is broken.
CREATE FUNCTION checksum(scan text) RETURNS text STABLE PARALLEL SAFE LANGUAGE plpgsql AS $$
DECLARE
	result text;
	shape text;
BEGIN
	SELECT b.shape, b.checksum INTO shape, result FROM books b;
	IF shape <> '40 0 40 5 0' THEN
		RAISE 'invariant broken in a % scan: %', scan, shape;
	END IF;
	RETURN result;
END $$;

-- One function for each, so that each has plans of its own
DO $$
DECLARE
	scan text;
BEGIN
	FOREACH scan IN ARRAY '{seq,index,bitmap}'::text[] LOOP
		EXECUTE format('CREATE FUNCTION by_%s(scan text DEFAULT %1$L) RETURNS text STABLE PARALLEL SAFE
			LANGUAGE plpgsql SET enable_seqscan = %s SET enable_indexscan = %s SET enable_bitmapscan = %s AS %L',
			scan, (scan = 'seq')::text, (scan = 'index')::text, (scan = 'bitmap')::text,
			(SELECT prosrc FROM pg_proc WHERE proname = 'checksum'));
	END LOOP;
END $$;

-- Check the caller's snapshot again and again.
CREATE FUNCTION audit(times int) RETURNS int STABLE PARALLEL SAFE LANGUAGE plpgsql AS $$
DECLARE
	first text := by_seq();
BEGIN
	FOR i IN 1..times LOOP
		PERFORM pg_sleep(0.02);
		IF by_index() <> first OR by_bitmap() <> first OR by_seq() <> first THEN
			RAISE 'invariant broken: a snapshot has changed';
		END IF;
	END LOOP;
	RETURN 0;
END $$;

-- The same with later snapshots, which are not used at once
CREATE FUNCTION audit_later() RETURNS int LANGUAGE plpgsql AS $$
DECLARE
	ignored int;
BEGIN
	FOR i IN 1..3 LOOP
		ignored := length(pg_sleep(0.05)::text) + audit(2);
	END LOOP;
	RETURN 0;
END $$;

-- Insert a child from an old snapshot.  That may fail, but must leave no orphan.
CREATE FUNCTION adopt() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO children SELECT min(id) FROM parents;
EXCEPTION WHEN serialization_failure OR foreign_key_violation THEN
END $$;

-- The rest call no stable function, which would hold back every table.
CREATE FUNCTION expect(what text, actual anycompatible, wanted anycompatible) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	IF actual IS DISTINCT FROM wanted THEN
		RAISE 'invariant broken in %: %', what, actual;
	END IF;
END $$;

-- Take a snapshot, wait, and check it.  Returns how many transfers it shows.
CREATE FUNCTION audit_afresh(seconds float8) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
	seen record;
BEGIN
	SELECT shape, transfers INTO seen FROM books WHERE (SELECT pg_sleep(seconds) IS NOT NULL);
	PERFORM expect('a fresh snapshot', seen.shape, '40 0 40 5 0');
	RETURN seen.transfers;
END $$;

-- An unlisted table.  An UPDATE must be slow before its first transfer, which stops all others.
CREATE TABLE orders (id int, shape text);
INSERT INTO orders SELECT generate_series(1, 2);

CREATE FUNCTION carry_out() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
	earlier int;
BEGIN
	PERFORM expect('an UPDATE', NEW.shape, '40 0 40 5 0');
	SELECT n INTO STRICT earlier FROM counter FOR UPDATE;
	PERFORM transfer(NEW.id, 10 * NEW.id, 5 * NEW.id);
	PERFORM expect('a trigger', audit_afresh(0), earlier + 1);
	RETURN NEW;
END $$;
CREATE TRIGGER early BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION carry_out();
CREATE TRIGGER late AFTER UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION carry_out();

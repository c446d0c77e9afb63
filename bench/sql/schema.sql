-- What every scratch cluster holds.  Only some of them fill "items".

CREATE TABLE items (id int PRIMARY KEY, v int) WITH (fillfactor = 70);

-- Open writers write here, so that the load never waits for their row locks.
CREATE TABLE held (v int);

-- Update every row once, each in a subtransaction of its own transaction.
-- Shuffled, in the same way every time, neighbouring rows get distant xids.
-- After each, "gap" more xids are used up.
CREATE PROCEDURE churn(shuffled bool, gap int DEFAULT 0) LANGUAGE plpgsql AS $$
DECLARE
	ids int[] := ARRAY(SELECT id FROM items
		ORDER BY CASE WHEN shuffled THEN hashint4(id) END, id);
	i int;
BEGIN
	FOREACH i IN ARRAY ids LOOP
		BEGIN
			UPDATE items SET v = v + 1 WHERE id = i;
		EXCEPTION WHEN division_by_zero THEN
			-- The handler is here only to make the block a subtransaction.
			RAISE;
		END;
		COMMIT;
		FOR j IN 1 .. gap LOOP
			PERFORM pg_current_xact_id();
			COMMIT;
		END LOOP;
	END LOOP;
END
$$;

-- Fill a new table, scan it 300 times and drop it.  This is a function
-- because a prepared statement cannot take a table's name as a parameter.
CREATE FUNCTION report(client int) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
	tab text := 'report_' || client;
	total numeric;
BEGIN
	EXECUTE format('CREATE TABLE %I (id int, filler text)', tab);
	EXECUTE format($q$INSERT INTO %I
		SELECT g, repeat('x', 1000) FROM generate_series(1, 1000) g$q$, tab);
	EXECUTE format('SELECT sum((SELECT count(*) FROM %I WHERE id <= g))
		FROM generate_series(1, 300) g', tab) INTO total;
	EXECUTE format('DROP TABLE %I', tab);
	RETURN total;
END
$$;

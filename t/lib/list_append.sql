-- Lists that are only appended to, and a transaction's steps on them.
--
-- Each step reports to the client what it did, in a notice that
-- SnapcacheHistory.pm reads.  So the history relies on no snapshot, and a
-- transaction that only reads has no xid.

CREATE TABLE lists (key int PRIMARY KEY, elements int[]);
CREATE UNLOGGED TABLE padding ();
CREATE UNLOGGED SEQUENCE transaction_ids;
CREATE UNLOGGED SEQUENCE element_ids;

CREATE PROCEDURE append(list int, element int) LANGUAGE sql AS $$
    INSERT INTO lists VALUES (list, ARRAY[element])
    ON CONFLICT (key) DO UPDATE SET elements = lists.elements || element
$$;

-- Append in the last of so many subtransactions.
CREATE PROCEDURE append_in_subxacts(list int, element int, subxacts int)
LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..subxacts LOOP
        BEGIN
            IF i < subxacts THEN
                INSERT INTO padding DEFAULT VALUES;
            ELSE
                CALL append(list, element);
            END IF;
        EXCEPTION WHEN division_by_zero THEN
        END;
    END LOOP;
END $$;

-- A few lists are in use at a time, and give way to new ones while still short.
CREATE FUNCTION step(xact int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    list int := xact / 20 + floor(random() * 8);
    element int := nextval('element_ids');
    draw float8 := random();
BEGIN
    IF draw < 0.6 THEN
        RAISE NOTICE '% read % %', xact, list,
            array_to_string((SELECT elements FROM lists WHERE key = list) || '{}', ' ');
    ELSIF draw < 0.64 THEN
        BEGIN
            CALL append(list, element);
            RAISE division_by_zero;
        EXCEPTION WHEN division_by_zero THEN
        END;
    ELSE
        IF draw < 0.8 THEN
            CALL append(list, element);
        ELSE
            -- Core lists 64 subxids of a transaction, and snapcache 256.
            CALL append_in_subxacts(list, element,
                CASE WHEN draw < 0.96 THEN 1 WHEN draw < 0.985 THEN 70 ELSE 270 END);
        END IF;
        RAISE NOTICE '% append % %', xact, list, element;
    END IF;
END $$;

CREATE FUNCTION report_commit(xact int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE '% commit', xact;
END $$;

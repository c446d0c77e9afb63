\set id random(1, 10)
UPDATE wide SET v = v + 1 WHERE id = :id;

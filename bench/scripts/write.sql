\set id random(1, :rows)
UPDATE items SET v = v + 1 WHERE id = :id;

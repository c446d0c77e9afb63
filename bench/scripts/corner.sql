\set id random(1, 100)
UPDATE corner SET n = n + 1 WHERE id = :id;

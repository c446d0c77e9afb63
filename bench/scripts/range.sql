\set low random(1, :rows - 99)
\set high :low + 99
SELECT sum(v) FROM items WHERE id BETWEEN :low AND :high;

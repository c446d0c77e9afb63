\set low random(1, :rows - 19)
\set high :low + 19
SELECT v FROM items WHERE id BETWEEN :low AND :high FOR SHARE;

INSERT INTO links
	SELECT 1 + floor(random() * :rows), 1 + floor(random() * :rows)
	FROM generate_series(1, 10);

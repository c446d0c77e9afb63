-- Three clients, one of which begins a report every three seconds
\if :rows >= 0
\set wait 3 * :client_id
\sleep :wait s
\set rows -1
\endif
SELECT pg_sleep(9), count(*) FROM held;

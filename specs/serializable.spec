# SSI tells concurrent transactions by the top-level xids in a snapshot, and
# must find the top-level parent of a row's subxid.

setup
{
	CREATE TABLE duty (doctor text, on_call bool);
	INSERT INTO duty VALUES ('a', true), ('b', true);
}
teardown	{ DROP TABLE duty; }

session a
setup		{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_look	{ SELECT count(*) FROM duty WHERE on_call; }
step a_quit
{
	SAVEPOINT s;
	SAVEPOINT t;
	UPDATE duty SET on_call = false WHERE doctor = 'a';
}
step a_end	{ COMMIT; }

session b
setup		{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_look	{ SELECT count(*) FROM duty WHERE on_call; }
step b_quit	{ UPDATE duty SET on_call = false WHERE doctor = 'b'; }
step b_end	{ COMMIT; }

session other
step pass	{ SELECT pg_current_xact_id() IS NOT NULL AS passed; }

# write skew
permutation a_look a_quit pass b_look b_quit a_end b_end
# one after the other
permutation a_look a_quit pass a_end b_look b_quit b_end

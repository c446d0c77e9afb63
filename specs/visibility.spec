# Each way to end xids shows at the right moment at each isolation level.
#
# The step "pass" commits an xid, so that xmax passes the writer's and they
# have to be listed.

setup		{ CREATE TABLE t (n int); }
teardown	{ DROP TABLE t; }

session writer
setup
{
	BEGIN;
	INSERT INTO t VALUES (1);
	SAVEPOINT a;
	INSERT INTO t VALUES (2);
	SAVEPOINT b;
	INSERT INTO t VALUES (4);
}
step undo		{ ROLLBACK TO b; }
step commit		{ COMMIT; }
step abort		{ ROLLBACK; }
step prepare	{ PREPARE TRANSACTION 'p'; }
step wsum		{ SELECT sum(n) FROM t; }

session other
step pass		{ INSERT INTO t VALUES (100); }
step finish		{ COMMIT PREPARED 'p'; }

session read_committed
step rcsum		{ SELECT sum(n) FROM t; }

session repeatable_read
setup			{ BEGIN ISOLATION LEVEL REPEATABLE READ; }
step rrsum		{ SELECT sum(n) FROM t; }
teardown		{ COMMIT; }

permutation pass wsum rcsum rrsum commit rcsum rrsum
permutation pass rcsum wsum undo wsum rrsum commit rcsum rrsum
permutation pass rrsum abort wsum rcsum rrsum
permutation pass wsum prepare wsum rrsum finish wsum rcsum rrsum

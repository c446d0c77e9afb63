# What the actor of SnapcacheSlow can do.  A kind is a list of statements, "sql",
# in which IDLE lets the others work while the actor sends nothing.  It ends at
# its first error.  It may also have:
#
#	setup		SQL that is committed before the actor's transaction begins
#	tables		those from which {table} is chosen, if not those of PLAIN_TABLES
#	is			some of these words:
#				write		not for a read-only transaction
#				read-only	only for one
#				block		only in a transaction block
#				no-block	only outside one
#				no-rollback	its functions roll back no subtransaction
#				tids		needs an xid or an xmin, for stock to keep TIDs valid
#				key-check	follows update chains only to check a foreign key
#				passed		under READ COMMITTED it is passed at each IDLE and {pause}
#				holds		but not in {table}
#
# [[a|b]] stands for a or b.  These are the same throughout one use of a kind:
#
#	{table}		the table that is churned most
#	{key}		the id of a row that is churned
#	{keys}		a condition for one or more of those
#	{new}		an id that no row has had
#	{name}		a name that nothing has had
#
# These are new each time:
#
#	{gate}		the key of a gate
#	{call}		a call of nested functions that read and stop at gates, of type text
#	{writing_call}	the same, but they may also write
#	{slow}		either {call} or a call of the built-in function that waits
#	{wait}		a true condition that evaluates {slow} once, before the first row
#	{core_pause}	a call of the built-in function that waits, of type text
#	{constant_pause}	the same, but the planner evaluates it
#	{pause}		either {core_pause} or a volatile function whose query waits
#	{paused}	a true condition that evaluates {pause} once, before the first row
#
# Nothing may depend on the order in which a scan finds rows: not which are
# locked at a gate, and not which of two errors comes first.  Nor may the actor
# lock one of TABLES against the others, so DDL needs a table of its own.

package SnapcacheSlow::Kinds;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';

our @EXPORT = qw(%KINDS IDLE);

use constant IDLE => '-- idle';

my $ROWS = 'SELECT id, n FROM {table}';
my $LOCK = 'FOR [[KEY SHARE|KEY SHARE|SHARE|NO KEY UPDATE|UPDATE]]';
my $CHANGE = '[[UPDATE {table} SET n = n + 100|DELETE FROM {table}]]';
my $KEEP_TIDS = q{SELECT coalesce(array_agg(ctid), '{}') AS tids FROM (SELECT ctid FROM {table} WHERE id <= 8};
my $LATEST = q{SELECT (SELECT currtid2('{table}', tid) = tid), (SELECT (id, n) FROM {table} WHERE ctid = (SELECT currtid2('{table}', tid)))};
my $OPENER = 'CREATE FUNCTION {name}(c refcursor) RETURNS [[refcursor|text]] [[STABLE|STABLE|IMMUTABLE|VOLATILE]] LANGUAGE plpgsql';

# Unlike {wait}, this holds back nothing, and so may be prepared before a {pause}.
my $CORE_WAIT = '(SELECT pg_advisory_xact_lock_shared({gate}) IS NOT NULL)';

# An unlisted table with one row, and slow statements that touch nothing else
my $OWN_TABLE = 'CREATE TABLE {name} (k int, seen text); INSERT INTO {name} VALUES (10)';
my $SLOW_WRITE = '[[INSERT INTO {name} SELECT 10|UPDATE {name} SET k = 10|DELETE FROM {name}]] WHERE {paused}';
my $SLOW_COPY = q{COPY {name} (k) FROM PROGRAM 'echo {key}' WHERE {core_pause} IS NOT NULL};
my $SLOW_REWRITE = 'ALTER TABLE {name} ALTER seen TYPE int USING length({core_pause})';
my $KEY = 'FOREIGN KEY (k) REFERENCES parent ON DELETE CASCADE';

# A query that follows update chains in {table}, and says what it has found there
my $REACH = "WITH w AS ([[
	UPDATE {table} SET n = n + 100 WHERE {keys} AND [[true|{wait}]] RETURNING n|
	DELETE FROM {table} WHERE {keys} AND [[true|{wait}]] RETURNING n|
	SELECT n FROM {table} WHERE {keys} AND [[true|{wait}]] $LOCK|
	INSERT INTO {table} AS t SELECT {key} WHERE [[true|{wait}]] ON CONFLICT (id) DO UPDATE SET n = t.n + 100 RETURNING n]])
	SELECT concat(count(*), ':', sum(n)) FROM w";
my $NOTE_REACH = "$REACH INTO r; PERFORM set_config('test.result', r, false)";
my @RESULTS = ('SHOW test.result', $ROWS);

my $FUNCTION = "CREATE FUNCTION {name}_reach() RETURNS text LANGUAGE plpgsql AS \$\$
	DECLARE r text; BEGIN $REACH INTO r; RETURN r; END \$\$";
my $TRIGGER = "$OWN_TABLE; CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS \$\$
	DECLARE r text; BEGIN $NOTE_REACH; RETURN coalesce(NEW, OLD); END \$\$";
my $EVENTS = 'INSERT OR UPDATE OR DELETE ON {name}';
my $FIRE = 'EXECUTE FUNCTION {name}()';
my $DEFERRED = "$TRIGGER; CREATE CONSTRAINT TRIGGER t AFTER $EVENTS INITIALLY DEFERRED FOR EACH ROW $FIRE";

# For an index, which can report only through a sequence
my $READER = q{CREATE SEQUENCE {name}_last MINVALUE 0;
	CREATE FUNCTION {name}_read(k int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
	PERFORM setval('public.{name}_last', (SELECT count(*) + 100 * sum(n) FROM public.{table})); RETURN k; END $$};
my $LAST_READ = 'SELECT last_value FROM {name}_last';

my $SLOW_CTE = "WITH w AS ($CHANGE WHERE {keys} RETURNING n) SELECT (SELECT {pause}) AS p, (SELECT sum(n) FROM w)";
my $EXPLAIN = 'EXPLAIN (ANALYZE, FORMAT JSON)';
my $DISCARD = '\g /dev/null';

#<<<
our %KINDS = (
	# Reads
	select => { sql => ["$ROWS WHERE {wait}"] },
	stop_in_scan => { sql => ['SELECT id, n, CASE WHEN id = {key} THEN {slow} END FROM {table}'] },
	read_again => { is => 'block', sql => [ $ROWS, IDLE, $ROWS ] },
	copy_to => { sql => ["COPY ($ROWS WHERE {wait}) TO STDOUT"] },
	create_table_as => { is => 'write', sql => [
		"CREATE TEMP TABLE {name} AS $ROWS WHERE {wait}", 'TABLE {name}', 'DROP TABLE {name}' ] },

	# Functions
	function => { sql => ['SELECT {call}'] },
	function_beside_scan => { sql => ["SELECT (SELECT {call}), * FROM ($ROWS) r"] },
	function_that_writes => { is => 'write', sql => ['SELECT {writing_call}'] },
	snapshot_in_expression => {
		setup => q{
			CREATE FUNCTION {name}_inner() RETURNS text [[STABLE|STABLE|IMMUTABLE]] LANGUAGE plpgsql AS $$
			DECLARE s text := pg_current_snapshot();
			BEGIN s := s || pg_advisory_xact_lock_shared({gate})::text; RETURN s || (SELECT sum(n) FROM {table}); END $$;
			CREATE FUNCTION {name}() RETURNS text LANGUAGE plpgsql AS $$
			DECLARE s text := [[''|{slow}]]; BEGIN RETURN s || {name}_inner(); END $$},
		sql => ['SELECT {name}()'] },
	execute_read => { sql => [
		"PREPARE {name}(text) AS SELECT \$1, * FROM ($ROWS) r", 'EXECUTE {name}({slow})' ] },
	execute_write => { is => 'write', sql => [
		"PREPARE {name}(text) AS $CHANGE WHERE {keys} RETURNING id, n, \$1", 'EXECUTE {name}({slow})' ] },
	do => { sql => [
		q{DO $$ BEGIN PERFORM set_config('test.result', {call}, false); END $$}, 'SHOW test.result' ] },
	do_write => { is => 'write', sql => [
		"DO \$\$ BEGIN PERFORM {writing_call}; $CHANGE WHERE {keys} AND {wait}; END \$\$", $ROWS ] },
	call => {
		setup => q{CREATE PROCEDURE {name}(INOUT r text) LANGUAGE
			[[sql AS $$ SELECT r || {call} $$|plpgsql AS $$ BEGIN r := r || {call}; END $$]]},
		sql => ["CALL {name}([[''|{slow}]])"] },
	call_that_commits => { is => 'write no-block',
		setup => q{CREATE PROCEDURE {name}(INOUT r text) LANGUAGE plpgsql AS $$ DECLARE x record; BEGIN
			FOR x IN SELECT id, n FROM {table} WHERE id <= 3 ORDER BY id LOOP
				r := r || x::text || {slow};
				UPDATE {table} SET n = n + x.n % 10 WHERE id = x.id;
				[[COMMIT|COMMIT|ROLLBACK]];
			END LOOP; END $$},
		sql => ["CALL {name}('')"] },

	# TIDs that are kept from one statement to the next
	tids_in_table => { is => 'write block tids', tables => [qw(narrow wide)], sql => [
		'CREATE TEMP TABLE {name} ON COMMIT DROP AS SELECT ctid AS tid FROM {table} WHERE id <= 8', IDLE,
		"$CHANGE WHERE ctid IN (TABLE {name}) AND id NOT BETWEEN 11 AND 13 RETURNING id, n" ] },
	tids_in_variable => { is => 'block tids', sql => [
		"$KEEP_TIDS) r \\gset", IDLE, "$ROWS WHERE ctid = ANY (:'tids') [[|AND {wait}]]" ] },
	currtid => { is => 'block tids', sql => [
		"$KEEP_TIDS) r \\gset", IDLE, "$LATEST FROM unnest(:'tids'::tid[]) tid [[|WHERE {wait}]]" ] },
	currtid_of_locked => { is => 'write block tids', sql => [
		"$KEEP_TIDS FOR KEY SHARE) r \\gset", IDLE, "$LATEST FROM unnest(:'tids'::tid[]) tid" ] },
	currtid_in_statement => { sql => [
		"$LATEST FROM (SELECT ctid AS tid FROM {table} WHERE {keys} AND {wait}) r" ] },

	# Rules and triggers
	rule => { is => 'write', tables => ['ruled'], sql => [
		'SET test.gate = {gate}', "$CHANGE WHERE id NOT BETWEEN 9 AND 13" ] },
	rule_on_unlisted => { is => 'write', tables => ['unlisted'], sql => [
		'SET test.gate = {gate}', "$CHANGE WHERE id NOT BETWEEN 9 AND 13" ] },
	trigger => { is => 'write', tables => ['triggered'], sql => [
		'SET test.gate = {gate}', 'UPDATE {table} SET n = 0 WHERE id = {key} AND [[true|{wait}]] RETURNING n' ] },

	# Cursors
	cursor => { is => 'block', sql => [
		"DECLARE {name} [[|SCROLL]] CURSOR FOR $ROWS [[|WHERE {wait}]] ORDER BY id",
		'[[FETCH 3 FROM {name}|SELECT]]', IDLE, 'FETCH ALL FROM {name}', '[[CLOSE {name}|SELECT]]' ] },
	held_cursor => { sql => [
		"DECLARE {name} CURSOR WITH HOLD FOR $ROWS WHERE {wait}", 'FETCH ALL FROM {name}', 'CLOSE {name}' ] },
	current_of => { is => 'write block', sql => [
		"DECLARE {name} CURSOR FOR $ROWS WHERE id = {key} [[||$LOCK]]",
		'FETCH {name}', IDLE, "$CHANGE WHERE CURRENT OF {name} RETURNING id, n" ] },
	current_of_in_loop => { is => 'write',
		setup => "CREATE FUNCTION {name}() RETURNS text LANGUAGE plpgsql AS \$\$
			DECLARE c CURSOR FOR $ROWS WHERE id = {key}; r text; BEGIN
			FOR x IN c LOOP r := {slow}; $CHANGE WHERE CURRENT OF c RETURNING r || n INTO r; END LOOP;
			RETURN r; END \$\$",
		sql => ['SELECT {name}()'] },
	refcursor => { is => 'block',
		setup => "$OPENER AS \$\$ BEGIN PERFORM [[1|{slow}]]; OPEN c FOR $ROWS; RETURN c; END \$\$",
		sql => [ "SELECT {name}('{name}') [[|WHERE {wait}]]", IDLE, 'FETCH ALL FROM {name}' ] },
	current_of_refcursor => { is => 'write block',
		setup => "$OPENER AS \$\$ BEGIN OPEN c FOR $ROWS WHERE id = {key}; RETURN c; END \$\$",
		sql => [ "SELECT {name}('{name}') WHERE {wait}", 'FETCH {name}', IDLE,
			"$CHANGE WHERE CURRENT OF {name} RETURNING id, n" ] },
	# The cursor without a name is the client's own statement.
	current_of_empty_refcursor => { is => 'write',
		setup => "CREATE FUNCTION {name}(c refcursor) RETURNS text LANGUAGE plpgsql AS \$\$
			DECLARE r text; BEGIN $CHANGE WHERE CURRENT OF c RETURNING n INTO r; RETURN r; END \$\$",
		sql => ["SELECT {name}('') FROM {table} WHERE id = {key} AND {wait}"] },

	# Writes and row locks
	change => { is => 'write', sql => ["$CHANGE WHERE {keys} AND {wait} RETURNING id, n"] },
	change_in_cte => { is => 'write', sql => [
		"WITH w AS ($CHANGE WHERE {keys} RETURNING n) SELECT (SELECT {slow}), (SELECT sum(n) FROM w)" ] },
	change_after_idle => { is => 'write block', sql => [
		$ROWS, IDLE, "$CHANGE WHERE id = [[{key}|9]] RETURNING id, n" ] },
	on_conflict => { is => 'write', sql => [
		'INSERT INTO {table} SELECT [[{key}|{key}|{new}]] WHERE {wait} ON CONFLICT (id)
			DO [[NOTHING|UPDATE SET n = {table}.n + 100|UPDATE SET n = 0 WHERE {wait}]] RETURNING id, n' ] },
	merge => { is => 'write', sql => [
		'MERGE INTO {table} USING (SELECT {key} WHERE {wait} OFFSET 0) s (k) ON id = k
			WHEN MATCHED THEN [[UPDATE SET n = n + 100|DELETE]] WHEN NOT MATCHED THEN INSERT VALUES (k)', $ROWS ] },
	lock => { is => 'write', sql => ["$ROWS WHERE {keys} AND {wait} $LOCK"] },
	lock_in_order => { is => 'write', sql => [
		"SELECT *, CASE WHEN id = {key} THEN {slow} END FROM ($ROWS WHERE id <= 8 ORDER BY id $LOCK) r" ] },
	lock_after_idle => { is => 'write block', sql => [ $ROWS, IDLE, "$ROWS WHERE {keys} $LOCK", IDLE, $ROWS ] },

	# Foreign keys.  Nobody changes the parent 10.
	add_child => { is => 'write key-check', tables => ['parent'], sql => [
		'INSERT INTO child (id, parent) SELECT {new}, [[{key}|10]] WHERE {wait}' ] },
	add_child_after_idle => { is => 'write block key-check', tables => ['parent'], sql => [
		$ROWS, IDLE, 'INSERT INTO child (id, parent) VALUES ({new}, [[{key}|10]])' ] },
	copy_child => { is => 'write key-check', tables => ['parent'], sql => [
		"COPY child (id, parent) FROM PROGRAM 'echo {new},[[{key}|10]]' (FORMAT csv) WHERE {slow} IS NOT NULL" ] },
	delete_parent => { is => 'write key-check', tables => ['child'], sql => [
		'DELETE FROM parent WHERE id = [[{key}|9]] AND {wait} RETURNING id, n' ] },

	# The rest are passed, and only then reach a listed table.  By a trigger:
	before_trigger => { is => 'write passed',
		setup => "$TRIGGER; CREATE TRIGGER t BEFORE $EVENTS FOR EACH ROW $FIRE",
		sql => [ $SLOW_WRITE, @RESULTS ] },
	after_trigger => { is => 'write passed',
		setup => "$TRIGGER; CREATE TRIGGER t AFTER $EVENTS FOR EACH [[ROW|STATEMENT]] $FIRE",
		sql => [ $SLOW_WRITE, @RESULTS ] },
	trigger_of_copy => { is => 'write passed',
		setup => "$TRIGGER; CREATE TRIGGER t [[BEFORE|AFTER]] $EVENTS FOR EACH ROW $FIRE",
		sql => [ $SLOW_COPY, @RESULTS ] },
	deferred_trigger => { is => 'write block passed', setup => $DEFERRED, sql => [
		$SLOW_WRITE, IDLE, 'SET CONSTRAINTS ALL IMMEDIATE', @RESULTS ] },

	# Within COMMIT, core fails an assertion of its own if a subtransaction is rolled back.
	trigger_at_commit => { is => 'write no-block no-rollback passed', setup => $DEFERRED, sql => [
		'BEGIN', $SLOW_WRITE, IDLE, 'COMMIT', @RESULTS ] },
	trigger_at_implicit_commit => { is => 'write no-block passed', setup => $DEFERRED, sql => [
		$SLOW_WRITE, @RESULTS ] },

	# By a foreign key.  A trigger stops each cascade after it has taken its snapshot.
	key_check => { is => 'write key-check passed', tables => ['parent'],
		setup => "$OWN_TABLE; ALTER TABLE {name} ADD $KEY",
		sql => [ '[[INSERT INTO {name} SELECT {key}|UPDATE {name} SET k = {key}]] WHERE {paused}', 'TABLE {name}' ] },
	key_check_of_copy => { is => 'write key-check passed', tables => ['parent'],
		setup => "$OWN_TABLE; ALTER TABLE {name} ADD $KEY",
		sql => [ $SLOW_COPY, 'TABLE {name}' ] },
	deferred_key_check => { is => 'write block key-check passed', tables => ['parent'],
		setup => "$OWN_TABLE; ALTER TABLE {name} ADD $KEY INITIALLY DEFERRED",
		sql => [ 'INSERT INTO {name} SELECT {key} WHERE {paused}', IDLE, 'SET CONSTRAINTS ALL IMMEDIATE' ] },
	cascade => { is => 'write passed', tables => ['owned'], sql => [
		'SET test.gate = {gate}',
		'[[DELETE FROM owner WHERE {keys}|UPDATE owner SET id = {new} WHERE id = {key}]] AND {paused}', $ROWS ] },

	# By routing to a partition
	route => { is => 'write passed holds', tables => ['parted'], sql => [
		'[[INSERT INTO parted SELECT {new} WHERE|UPDATE parted SET id = {new} WHERE id = {key} AND]] {paused} RETURNING id, n' ] },
	route_on_conflict => { is => 'write passed holds', tables => ['parted'], sql => [
		"INSERT INTO parted SELECT {key} WHERE {paused} ON CONFLICT (id)
			DO [[NOTHING|UPDATE SET n = parted.n + 100|UPDATE SET n = 0 WHERE $CORE_WAIT]] RETURNING id, n" ] },
	route_in_trigger => { is => 'write passed', tables => ['parted'],
		setup => "$TRIGGER; CREATE TRIGGER t [[BEFORE|AFTER]] $EVENTS FOR EACH ROW $FIRE",
		sql => [ $SLOW_WRITE, @RESULTS ] },

	# By a function, a procedure or a rule
	function_in_query => { is => 'write passed', setup => $FUNCTION, sql => [
		'SELECT {name}_reach() WHERE {paused}' ] },
	function_in_sql => { is => 'write passed',
		setup => "CREATE FUNCTION {name}() RETURNS SETOF int LANGUAGE sql AS \$\$
			SELECT {core_pause}; $CHANGE WHERE {keys} AND $CORE_WAIT RETURNING n \$\$",
		sql => ['SELECT {name}()'] },
	function_in_update => { is => 'write passed', setup => "$OWN_TABLE; $FUNCTION", sql => [
		'UPDATE {name} SET seen = {name}_reach() WHERE {paused} RETURNING seen' ] },
	do_after_write => { is => 'write passed', setup => $OWN_TABLE, sql => [
		"DO \$\$ DECLARE r text; BEGIN $SLOW_WRITE; PERFORM {pause}; $NOTE_REACH; END \$\$", @RESULTS ] },
	do_reach_twice => { is => 'write passed', sql => [
		"DO \$\$ DECLARE r text; BEGIN $CHANGE WHERE id = [[{key}|9]]; PERFORM {pause}; $NOTE_REACH; END \$\$", @RESULTS ] },
	call_after_commit => { is => 'write no-block passed',
		setup => "$OWN_TABLE; CREATE PROCEDURE {name}() LANGUAGE plpgsql AS \$\$ DECLARE r text;
			BEGIN $SLOW_WRITE; [[COMMIT|ROLLBACK]]; PERFORM {pause}; $NOTE_REACH; END \$\$",
		sql => [ 'CALL {name}()', @RESULTS ] },
	rule_instead => { is => 'write passed holds',
		setup => "$OWN_TABLE; CREATE RULE r AS ON INSERT TO {name} DO INSTEAD $CHANGE WHERE id <= NEW.k",
		sql => [ 'INSERT INTO {name} SELECT {key} WHERE {paused}', $ROWS ] },
	rule_after_pause => { is => 'write passed',
		setup => "$OWN_TABLE; CREATE RULE r AS ON INSERT TO {name} DO ALSO $CHANGE WHERE id <= NEW.k",
		sql => [ 'DO $$ BEGIN PERFORM {pause}; INSERT INTO {name} SELECT {key} WHERE {wait}; END $$', $ROWS ] },

	# By a later step of DDL.  Adding a key locks the parent against the others, before any rewrite.
	add_key_after_pause => { is => 'write no-block passed', tables => ['parent'], setup => $OWN_TABLE, sql => [
		"ALTER TABLE {name} ALTER k TYPE bigint USING {key} + length({constant_pause}), ADD $KEY", 'TABLE {name}' ] },
	add_key_after_rewrite => { is => 'write no-block passed', setup => $OWN_TABLE, sql => [
		"$SLOW_REWRITE, ADD $KEY", 'TABLE {name}' ] },
	validate_key_after_rewrite => { is => 'write passed', tables => ['parent'],
		setup => "$OWN_TABLE; UPDATE {name} SET k = {key}; ALTER TABLE {name} ADD CONSTRAINT c $KEY NOT VALID",
		sql => ["$SLOW_REWRITE, VALIDATE CONSTRAINT c"] },
	index_expression => { is => 'write passed', setup => "$OWN_TABLE; $READER", sql => [
		'CREATE INDEX ON {name} ((k + length({constant_pause})), {name}_read(k))', $LAST_READ ] },
	refresh => { is => 'write passed',
		setup => "$READER; CREATE MATERIALIZED VIEW {name} AS $ROWS WHERE {paused};
			CREATE UNIQUE INDEX ON {name} (id); CREATE INDEX ON {name} ({name}_read(n))",
		sql => [ 'REFRESH MATERIALIZED VIEW CONCURRENTLY {name}', 'TABLE {name}', $LAST_READ ] },
	create_table_as_with_function => { is => 'write passed', setup => $FUNCTION, sql => [
		'CREATE TABLE {name} AS SELECT {name}_reach() WHERE {paused}', 'TABLE {name}' ] },
	create_table_as_with_cte => { is => 'write passed holds', sql => [
		"CREATE TABLE {name} AS $SLOW_CTE", 'TABLE {name}', $ROWS ] },
	explain_with_function => { is => 'write passed', setup => "$OWN_TABLE; $FUNCTION", sql => [
		"$EXPLAIN UPDATE {name} SET seen = {name}_reach() WHERE {paused} $DISCARD", 'TABLE {name}', $ROWS ] },
	explain_with_cte => { is => 'write passed holds', sql => [ "$EXPLAIN $SLOW_CTE $DISCARD", $ROWS ] },

	# By fetching
	read_only_cursor => { is => 'read-only block passed', sql => [
		"DECLARE {name} [[|SCROLL]] CURSOR FOR $ROWS WHERE {paused}", IDLE, 'FETCH ALL FROM {name}' ] },
	read_only_cursor_in_order => { is => 'read-only block passed', sql => [
		"DECLARE {name} CURSOR FOR $ROWS ORDER BY id", 'FETCH 3 FROM {name}', IDLE, 'FETCH ALL FROM {name}' ] },
);
#>>>

1;

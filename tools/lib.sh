# shellcheck shell=bash
#
# Helpers for the bash scripts under tools/.  Sourcing this file sets ROOT
# (the checkout), CACHE and JOBS, and takes over the EXIT, INT, TERM and HUP
# traps; use on_exit to add to them.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
JOBS=${JOBS:-$(getconf _NPROCESSORS_ONLN)}

# Root's home is closed to the user who has to run the servers.
if [ "$EUID" = 0 ]; then
	CACHE=${SNAPCACHE_CACHE:-/var/cache/snapcache}
else
	CACHE=${SNAPCACHE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/snapcache}
fi
[[ $CACHE == /* ]] || CACHE=$PWD/$CACHE
RUN_USER=${SNAPCACHE_USER:-nobody}
umask 022

# Neither a calling make nor the settings for the user's own cluster may
# reach our builds and scratch clusters.
unset MAKEFLAGS MAKELEVEL MFLAGS MAKEOVERRIDES DESTDIR VPATH CDPATH \
	PGDATA PGHOST PGHOSTADDR PGPORT PGUSER PGDATABASE PGSERVICE PGOPTIONS

say() {
	printf '%s\n' "$*" >&2
}

# die MESSAGE [HINT...]
die() {
	say "error: $1"
	shift
	[ $# = 0 ] || printf 'hint: %s\n' "$@" >&2
	exit 1
}

supported_majors() {
	awk '/^[0-9]/ { print $1 }' "$ROOT/tools/versions"
}

check_major() {
	local major

	for major in $(supported_majors); do
		[ "$1" != "$major" ] || return 0
	done
	[ "$1" != 16 ] || die "there are no patches for PostgreSQL 16" \
		"The supported majors are: $(supported_majors | xargs)." \
		"On 16, \"make install\" adds snapcache to the server that you have; see docs/resolve-overflow.md."
	die "PostgreSQL \"$1\" is not supported" \
		"The supported majors are: $(supported_majors | xargs)."
}

# take_major ARGUMENT...: set major from "--pg MAJOR", if that is among them,
# and put the others in the array arguments.
take_major() {
	arguments=()
	while [ $# != 0 ]; do
		if [ "$1" = --pg ]; then
			[ $# -ge 2 ] || die "--pg needs a value"
			check_major "$2"
			major=$2
			shift
		else
			arguments+=("$1")
		fi
		shift
	done
}

# as_user COMMAND...: run COMMAND, as RUN_USER if we are root.
as_user() {
	if [ "$EUID" != 0 ]; then
		"$@"
		return
	fi
	setpriv --reuid "$RUN_USER" --regid "$(id -g "$RUN_USER")" --clear-groups \
		env -u XDG_CACHE_HOME HOME=/nonexistent USER="$RUN_USER" \
		LOGNAME="$RUN_USER" CCACHE_DISABLE=1 "$@"
}

# give_to_user PATH...: let as_user commands write there.
give_to_user() {
	[ "$EUID" != 0 ] || chown -R "$RUN_USER:" "$@"
}

# The project's files, relative to ROOT and each ended by a NUL: without
# build products, with work that is not committed yet.
project_files() (
	cd "$ROOT" || exit
	find . \( -name .git -o -name .deps -o -name 'tmp_*' -o -path ./dist \
		-o -path ./results -o -path ./log -o -path ./output_iso \
		-o -path ./test-logs \) -prune -o -type f ! -name '*.o' \
		! -name '*.so' ! -name '*.bc' -printf '%P\0' | LC_ALL=C sort -z
)

# copy_project FOLDER: a copy that RUN_USER can read, whatever the umask was.
copy_project() {
	mkdir -p "$1"
	project_files | tar -C "$ROOT" --null -T - --mode=a+rX -cf - |
		tar -C "$1" --no-same-owner -xf -
}

# keep_logs FOLDER DESTINATION: copy what explains a failure, without data
# directories and build products.
keep_logs() {
	rm -rf "$2"
	mkdir -p "$2"
	(cd "$1" && find . -type f \( -path '*/log/*' -o -path '*/results/*' \
		-o -path '*/tap/*' -o -name 'regression.*' -o -name '*.log' \) -print0 |
		xargs -0r cp --parents -t "$2") || true
	say "  the logs are in $2"
}

exit_commands=()
scratch_folders=()
spawned_groups=()

# on_exit FUNCTION: call it once our processes are gone, while the scratch
# folders still exist.
on_exit() {
	exit_commands+=("$1")
}

# make_scratch VARIABLE [PARENT]: set VARIABLE to a new, empty folder.  On
# exit, servers that run in it are stopped and it is removed.  The caller
# owns it; see give_to_user.
make_scratch() {
	local new_folder parent=${2:-${TMPDIR:-/tmp}}

	new_folder=$(mktemp -d "$parent/snapcache.XXXXXX") ||
		die "could not create a folder in $parent" "Set TMPDIR to a writable folder."
	scratch_folders+=("$new_folder")
	chmod 755 "$new_folder"
	printf -v "$1" %s "$new_folder"
}

# Print a parent for make_scratch: in memory if that has room and lets
# programs run, unless TMPDIR says otherwise.
fast_folder() {
	if [ -z "${TMPDIR:-}" ] && [ -w /dev/shm ] &&
		! grep -q ' /dev/shm .*noexec' /proc/mounts &&
		[ "$(df -Pk /dev/shm | awk 'NR == 2 { print $4 }')" -ge 6000000 ]; then
		echo /dev/shm
	else
		echo "${TMPDIR:-/tmp}"
	fi
}

free_port() {
	perl -MIO::Socket::INET -e \
		'print IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1)->sockport'
}

# spawn COMMAND...: start COMMAND in the background, in a process group of
# its own that is ended on exit.  Its id is in $!; pass that to reap.
spawn() {
	set -m
	"$@" </dev/null &
	set +m
	spawned_groups[$!]=$!
}

# reap ID: wait for a spawned command and return its status.
reap() {
	local status=0

	wait "$1" || status=$?
	unset "spawned_groups[$1]"
	return "$status"
}

# reap_any: the same for whichever ends first, whose id is put in reaped.
reap_any() {
	until
		for reaped in "${spawned_groups[@]}" ''; do
			kill -0 "$reaped" 2>/dev/null || break
		done
		[ -n "$reaped" ]
	do sleep 0.2; done
	reap "$reaped"
}

# with_clean_up FUNCTION...: for spawn, if FUNCTION spawns commands in turn.
with_clean_up() {
	exit_commands=() scratch_folders=() spawned_groups=()
	trap clean_up EXIT
	trap 'exit 143' TERM
	"$@"
}

# run COMMAND...: as in the foreground, but a signal that is sent to the
# script alone takes effect at once and ends the command too.
run() {
	spawn "$@"
	reap $!
}

# wait_gone ID: wait up to 10 s for a process, or a group if negative.
wait_gone() {
	local i

	for ((i = 0; i < 100; i++)); do
		kill -0 -- "$1" 2>/dev/null || return 0
		sleep 0.1
	done
	return 1
}

# stop_servers FOLDER: immediate shutdown of each server with data in there.
stop_servers() {
	local file pid

	while IFS= read -r -d '' file; do
		read -r pid <"$file" || continue
		# The file may be stale, and its id another process's by now.
		as_user test "/proc/$pid/cwd" -ef "${file%/*}" || continue
		kill -QUIT "$pid" && wait_gone "$pid"
	done < <(find "$1" -name postmaster.pid -print0 2>/dev/null)
}

clean_up() {
	local item

	set +e
	trap '' INT TERM HUP PIPE
	for item in "${spawned_groups[@]}"; do
		kill -TERM -- "-$item" 2>/dev/null
		wait_gone "-$item" || kill -KILL -- "-$item"
	done 2>/dev/null
	for item in "${scratch_folders[@]}"; do
		stop_servers "$item"
	done
	for item in "${exit_commands[@]}"; do
		"$item"
	done
	cd / && rm -rf "${scratch_folders[@]}"
}

trap clean_up EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM

# step TITLE LOG COMMAND...: run COMMAND with its output in LOG, showing that
# it is alive; on failure show the end of LOG and return false.
step() {
	local title=$1 log=$2 start=$SECONDS shown=$SECONDS every=30 pid
	shift 2

	say "  $title"
	[ ! -t 2 ] || every=1
	spawn "$@" >"$log" 2>&1
	pid=$!
	while kill -0 "$pid" 2>/dev/null; do
		sleep 0.1
		((SECONDS - shown >= every)) || continue
		shown=$SECONDS
		printf '    %d s, %d lines of log' $((SECONDS - start)) "$(wc -l <"$log")" >&2
		if [ -t 2 ]; then printf '\r' >&2; else echo >&2; fi
	done
	[ ! -t 2 ] || printf '\033[K' >&2
	reap "$pid" && return
	tail -n 20 "$log" | sed 's/^/    | /' >&2
	return 1
}

# lock FILE WHAT: hold FILE's lock on descriptor 7 until unlock or exit.
lock() {
	exec 7>>"$1"
	flock -n 7 && return
	say "waiting for another process that is working on $2"
	run flock 7
}

unlock() {
	exec 7>&-
}

make_cache() {
	[[ $CACHE != *[[:space:]]* ]] ||
		die "PostgreSQL cannot be built in \"$CACHE\", which contains a space" \
			"Set SNAPCACHE_CACHE to another folder."
	{ mkdir -p "$CACHE/downloads" "$CACHE/servers" && [ -w "$CACHE/servers" ]; } 2>/dev/null ||
		die "cannot write to $CACHE" "Set SNAPCACHE_CACHE to a writable folder."
}

# The release's full version; "make lint" checks that the rest agree with it.
project_version() {
	sed -n 's/^   "version": "\(.*\)",$/\1/p' "$ROOT/META.json"
}

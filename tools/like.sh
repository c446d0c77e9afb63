# shellcheck shell=bash
#
# "make server LIKE=": taking after an existing server, and saying where the new
# one falls short of it.  Needs lib.sh and flags.sh.

old_config='' old_release='' old_flags=()

# read_old_server PG_CONFIG: set those, and major unless it is set.
read_old_server() {
	local version words hint="LIKE names a server's pg_config, such as /usr/lib/postgresql/15/bin/pg_config."

	old_config=$1
	version=$("$old_config" --version 2>/dev/null) || true
	[[ $version =~ ^PostgreSQL\ (([0-9]+)[^ ]*) ]] || die "\"$old_config\" is not a pg_config" "$hint"
	old_release=${BASH_REMATCH[1]}
	[ "${major:=${BASH_REMATCH[2]}}" = "${BASH_REMATCH[2]}" ] ||
		die "$old_config is from PostgreSQL $old_release, not $major" "Leave out PG=, which LIKE= sets."
	check_major "$major"
	[ -x "$("$old_config" --bindir)/postgres" ] ||
		die "there is no server in $("$old_config" --bindir)" "$hint"

	words=$(split_flags "$("$old_config" --configure)") ||
		die "could not parse the output of \"$old_config --configure\"" \
			"Leave out LIKE=, and name its features in CONFIGURE_FLAGS."
	[ -z "$words" ] || mapfile -t old_flags <<<"$words"
}

# Print the flags that give the old server's features.  Meson records none.
old_features() {
	local flag

	[ ${#old_flags[@]} != 0 ] || usual_features
	for flag in "${old_flags[@]}"; do
		if [[ $flag =~ ^--without-(icu|readline|zlib)$ ]] || packages_for "$flag" >/dev/null; then
			echo "$flag"
		fi
	done
}

# features_lost_from PG_CONFIG FLAG...: print that server's options that the flags
# do not give, except for those that concern only the build.
features_lost_from() {
	local had

	[ -x "$1" ] || return 0
	mapfile -t had < <(split_flags "$("$1" --configure)")
	comm -23 <(features_of "$major" "${had[@]}") <(features_of "$major" "${@:2}") |
		sed -E '/^--with-(includes|libraries|libs|tclconfig|template|extra-version|gnu-ld)\b/d
			/^--enable-(debug|depend|tap-tests|thread-safety|rpath|option-checking)\b/d'
}

# lost_files NEW-PG_CONFIG FOLDER-OPTION SUBFOLDER SUFFIX
lost_files() {
	local new file

	new=$("$1" "$2")/$3
	for file in "$("$old_config" "$2")/$3"/*"$4"; do
		[[ ! -e $file || -e $new/${file##*/} ]] || basename "$file" "$4"
	done
}

# The next two take a pg_config.
icu_version() {
	ldd "$("$1" --bindir)/postgres" 2>/dev/null | awk '/libicuuc.* => \// { print $3 }' |
		xargs -r realpath | sed 's/.*\.so\.//' || true
}

socket_folder() {
	"$("$1" --bindir)/postgres" --describe-config 2>/dev/null |
		awk -F '\t' '$1 == "unix_socket_directories" { print $5 }' || true
}

# shortfall TITLE THINGS REMEDY: nothing if there are no things.
shortfall() {
	[ -z "$2" ] || printf '\n  %s: %s\n    %s\n' "$1" "${2//$'\n'/ }" "$3"
}

# shortfalls NEW-PG_CONFIG RELEASE FLAG...
shortfalls() {
	local new=$1 release=$2 was now

	[ ${#old_flags[@]} != 0 ] ||
		shortfall Features "unknown, since the old server does not record how it was built" \
			"The new one has the usual ones. Add any others to CONFIGURE_FLAGS, and make it again."
	shortfall Features "$(features_lost_from "$old_config" "${@:3}")" \
		"If you use one, add it to CONFIGURE_FLAGS and make the server again."
	shortfall Extensions "$(lost_files "$new" --sharedir extension .control)" \
		"Install each with \"make PG_CONFIG=$new install\" in its source, or copy its files from $("$old_config" --sharedir)/extension to $("$new" --sharedir)/extension, and its library."
	shortfall Libraries "$(lost_files "$new" --pkglibdir . .so)" \
		"Copy those that you use from $("$old_config" --pkglibdir) to $("$new" --pkglibdir). A server does not start if one that it preloads is missing."
	shortfall "Text search files" "$(lost_files "$new" --sharedir tsearch_data '')" \
		"Copy them from $("$old_config" --sharedir)/tsearch_data to $("$new" --sharedir)/tsearch_data."
	shortfall "Configuration files" "$(lost_files "$new" --sysconfdir . '' | grep -xE 'krb5.keytab|pg_service.conf')" \
		"Link to them from $("$new" --sysconfdir). They are in $("$old_config" --sysconfdir)."

	was=$(icu_version "$old_config") now=$(icu_version "$new")
	[[ -z $was || -z $now || $was == "$now" ]] ||
		shortfall ICU "version $was; the new server has $now" \
			"Text may sort differently. Build against the old ICU, with ICU_CFLAGS= and ICU_LIBS= in CONFIGURE_FLAGS. Or else mix no primary and standby of the two, and after switching REINDEX what uses an ICU collation and run ALTER COLLATION ... REFRESH VERSION."
	printf '%s\n' "$old_release" "$release" | sort -CV ||
		shortfall Fixes "those of $old_release; the new server is $release" \
			"Make it again with SOURCE=/path/to/postgresql-$old_release.tar.bz2."
	was=$(socket_folder "$old_config") now=$(socket_folder "$new")
	[[ -z $was || $was == "$now" ]] ||
		shortfall "Default socket folder" "$was; the new programs use $now" \
			"Check that postgresql.conf sets unix_socket_directories, and give the new clients -h $was. If dblink, foreign servers or subscriptions connect without a host, set PGHOST=$was for the server: on Debian, in the cluster's file \"environment\"."
}

# report_shortfalls NEW-PG_CONFIG RELEASE FLAG...
report_shortfalls() {
	local text old

	text=$(shortfalls "$@")
	old="PostgreSQL $old_release in $("$old_config" --bindir)"
	if [ -z "$text" ]; then
		say "The new server has all the features and extensions of $old."
	else
		say "What $old has, and the new server lacks:"$'\n'"$text"$'\n'
	fi
}

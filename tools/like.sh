# shellcheck shell=bash
#
# Taking after an existing server, and saying where a new one falls short of it.
# Needs lib.sh and flags.sh.

old_config='' old_release='' old_flags=()

# read_server PG_CONFIG HINT: set those.
read_server() {
	local version words

	old_config=$1 old_flags=()
	version=$("$old_config" --version 2>/dev/null) || true
	[[ $version =~ ^PostgreSQL\ ([0-9][^ ]*) ]] || die "\"$old_config\" is not a pg_config" "$2"
	old_release=${BASH_REMATCH[1]}
	[ -x "$("$old_config" --bindir)/postgres" ] || die "there is no server in $("$old_config" --bindir)" "$2"

	words=$(split_flags "$("$old_config" --configure)") ||
		die "could not parse the output of \"$old_config --configure\"" \
			"Read it yourself, and name its features in CONFIGURE_FLAGS instead of using LIKE=."
	[ -z "$words" ] || mapfile -t old_flags <<<"$words"
}

# take_after PG_CONFIG: the same, and set major unless it is set.
take_after() {
	read_server "$1" "LIKE names a server's pg_config, such as /usr/lib/postgresql/15/bin/pg_config."
	[ "${major:=${old_release%%[!0-9]*}}" = "${old_release%%[!0-9]*}" ] ||
		die "$old_config is from PostgreSQL $old_release, not $major" "Leave out PG=, which LIKE= sets."
	check_major "$major"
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

# The next three take a pg_config.
linked_libraries() {
	objdump -p "$("$1" --bindir)/postgres" | awk '$1 == "NEEDED" { sub(/\.so.*/, "", $2); print $2 }' | sort
}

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

	if [[ ${#old_flags[@]} != 0 && $# -gt 2 ]]; then
		shortfall Features "$(features_lost_from "$old_config" "${@:3}")" \
			"If you use one, add it to CONFIGURE_FLAGS and make the server again."
	else
		# One of them records no flags, as after a build with Meson.
		was=$(linked_libraries "$old_config") && now=$(linked_libraries "$new") ||
			was="unknown, since objdump could not read the servers" now=''
		shortfall Features "$(comm -23 <(echo "$was") <(echo "$now"))" \
			"If you use one, add its option to CONFIGURE_FLAGS and make the server again."
	fi
	shortfall Extensions "$(lost_files "$new" --sharedir extension .control)" \
		"Install each with \"make PG_CONFIG=$new install\" in its source, or copy its files from $("$old_config" --sharedir)/extension to $("$new" --sharedir)/extension, and its library."
	# Some keep the system's libraries, such as libssl, in the same folder.
	shortfall Libraries "$(lost_files "$new" --pkglibdir . .so | sed /^lib/d)" \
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
}

# report_shortfalls NEW-PG_CONFIG RELEASE FLAG...: false if there are any.
report_shortfalls() {
	local text old was now

	text=$(shortfalls "$@")
	old="PostgreSQL $old_release in $("$old_config" --bindir)"
	if [ -z "$text" ]; then
		say "The new server has all the features and extensions of $old."
	else
		say "What $old has, and the new server lacks:"$'\n'"$text"$'\n'
	fi
	was=$(socket_folder "$old_config") now=$(socket_folder "$1")
	[[ -z $was || $was == "$now" ]] ||
		say "Note the default socket folder: $was; the new programs use $now."$'\n'"Check that postgresql.conf sets unix_socket_directories, and give the new clients -h $was. If dblink, foreign servers or subscriptions connect without a host, set PGHOST=$was for the server: on Debian, in the cluster's file \"environment\"."
	[ -z "$text" ]
}

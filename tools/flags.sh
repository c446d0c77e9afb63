# shellcheck shell=bash
#
# The flags that a server is configured with, and the packages that they need.
# Needs lib.sh and packages.sh.

# What "make server" has, unless LIKE= names a server to take after
usual_features() {
	printf '%s\n' --with-{ssl=openssl,icu,lz4,zstd,libxml,libxslt,uuid=e2fs}
}

# Print a flag as today's configure spells it.
respell() {
	case $1 in
		--with-*=no) respell "$(sed 's/^--with/&out/; s/=no$//' <<<"$1")" ;;
		--with-openssl | --with-openssl=yes) echo --with-ssl=openssl ;;
		--without-openssl) echo --without-ssl ;;
		--with-ossp-uuid) echo --with-uuid=ossp ;;
		--with-*=yes | --enable-*=yes) echo "${1%=yes}" ;;
		*) printf '%s\n' "$1" ;;
	esac
}

# Print what a flag is about: ssl for --with-ssl=openssl and --without-ssl.
subject_of() {
	local name=${1#--*-}

	echo "${name%%=*}"
}

# features_of MAJOR FLAG...: print the options that are in force, sorted.
features_of() {
	local flag
	local -A on=([readline]=--with-readline [zlib]=--with-zlib)

	[ "$1" -lt 16 ] || on[icu]=--with-icu
	for flag in "${@:2}"; do
		case $flag in
			--without-* | --disable-*) on[$(subject_of "$flag")]='' ;;
			--with-* | --enable-*) on[$(subject_of "$flag")]=$flag ;;
		esac
	done
	printf '%s\n' "${on[@]}" | sed '/^$/d' | sort
}

# packages_for FLAG: print them, or fail if tools/features does not list it.
packages_for() {
	awk -v flag="$1" -v bare="${1%%=*}" '$1 == flag || $1 == bare { $1 = ""; print; found = 1 }
		END { exit !found }' "$ROOT/tools/features"
}

# split_flags TEXT: print its words, one to a line and respelled.
split_flags() {
	local words word

	# xargs honours quotes, but runs nothing.
	words=$(xargs -r printf '%s\n' <<<"$1") || return
	while IFS= read -r word; do
		[ -z "$word" ] || respell "$word"
	done <<<"$words"
}

# Add SNAPCACHE_CONFIGURE_FLAGS to the array flags, in place of what they overrule.
add_own_flags() {
	local words word i

	words=$(split_flags "${SNAPCACHE_CONFIGURE_FLAGS:-}") ||
		die "could not parse the configure flags" "Check that their quotes are balanced."
	[ -n "$words" ] || return 0
	while IFS= read -r word; do
		# configure takes a folder as --bindir=, --bi=, -bindir= or bindir=, so
		# list what is harmless.
		case $word in
			--with-* | --without-*)
				for i in "${!flags[@]}"; do
					[[ ${flags[i]} != --with* || $(subject_of "${flags[i]}") != "$(subject_of "$word")" ]] ||
						unset "flags[i]"
				done
				;;
			--enable-* | --disable-* | --build=* | --host=* | [[:upper:]]*=*) ;;
			*) die "\"$word\" is not allowed among the configure flags" \
				"Use only --with-, --without-, --enable-, --disable-, --build=, --host= and variables such as CFLAGS=." \
				"Leave out the folders: they could be another server's. PREFIX= says where to install." ;;
		esac
		# configure has no negative form of these.
		[[ $word =~ ^--without-(ssl|uuid|system-tzdata)$ ]] || flags+=("$word")
	done <<<"$words"
	flags+=(--enable-option-checking=fatal)
}

# choose_flags MAJOR FLAVOR FEATURE...: set the array flags.
choose_flags() {
	case $2 in
		full) flags=(--enable-depend --enable-tap-tests "${@:3}") ;;
		release | stock) flags=(--enable-depend --enable-tap-tests) ;;
		assert | stock-assert | exec-backend)
			flags=(--enable-depend --enable-cassert --enable-tap-tests)
			[ "$1" -lt 17 ] || flags+=(--enable-injection-points)
			if [ "$2" = exec-backend ]; then
				flags+=(--with-llvm CPPFLAGS=-DEXEC_BACKEND CFLAGS=-O0 CXXFLAGS=-O0)
			else
				flags+=(CFLAGS=-O1)
			fi
			;;
		*) die "unknown flavor \"$2\"" "Use full, release, assert, stock, stock-assert or exec-backend." ;;
	esac
	add_own_flags
}

# need_build_packages MAJOR FLAG...
need_build_packages() {
	local names=(gcc libc6-dev make bison flex perl patch bzip2) features feature more

	features=$(features_of "$@")
	[[ $features != *--enable-tap-tests* ]] || names+=(libipc-run-perl)
	# configure is the judge of libraries that apt does not manage.
	if [[ $features != *--with-includes=* ]] && command -v apt-get >/dev/null; then
		while read -r feature; do
			read -ra more < <(packages_for "$feature") || continue
			names+=("${more[@]}")
		done <<<"$features"
	fi
	need_packages "${names[@]}"
}

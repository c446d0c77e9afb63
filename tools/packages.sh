# shellcheck shell=bash
#
# Finding and installing prerequisites, named as Debian names them.  Needs
# lib.sh.

have_header() {
	# shellcheck disable=SC2086 # these variables hold several words
	echo "#include <$1>" | ${CC:-cc} ${CPPFLAGS:-} -E - >/dev/null 2>&1
}

# Look for what a package provides, so that this works on any distribution.
have_package() {
	case $1 in
		gcc) command -v "${CC:-cc}" || [ -n "${CC:-}" ] ;;
		libc6-dev) have_header stdio.h ;;
		libreadline-dev) have_header readline/readline.h ;;
		zlib1g-dev) have_header zlib.h ;;
		llvm-dev) test -e "$(llvm-config --includedir)/llvm-c/Core.h" ;;
		libicu-dev) pkg-config --exists icu-uc icu-i18n ;;
		gettext) command -v msgfmt ;;
		perl) perl -MTest::More -MFindBin -e 1 && command -v prove ;;
		libipc-run-perl) perl -MIPC::Run -e 1 ;;
		libdbd-pg-perl) perl -MDBD::Pg -e 1 ;;
		gnuplot-nox) command -v gnuplot ;;
		linux-perf) command -v perf ;;
		libperl-critic-perl) command -v perlcritic ;;
		*) command -v "$1" || dpkg-query -W -f '${Status}' "$1" | grep -q 'ok installed' ;;
	esac >/dev/null 2>&1
}

# apt_install ARGUMENT...: run "apt-get ARGUMENT..." with root's rights.
apt_install() {
	# Left to itself, apt upgrades and restarts a server along with its headers.
	local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -y
		-o DPkg::Lock::Timeout=300 -o APT::Get::Upgrade-By-Source-Package=false)

	if [ "$EUID" != 0 ]; then
		command -v sudo >/dev/null || return 1
		# Without a terminal nobody can type a password.
		if [ -t 2 ]; then apt=(sudo "${apt[@]}"); else apt=(sudo -n "${apt[@]}"); fi
	fi
	# One broken repository fails the update; the install may still work.
	"${apt[@]}" update >&2 || true
	"${apt[@]}" --no-install-recommends "$@" >&2
}

# need_packages NAME...: install those that are missing, or list them and exit.
need_packages() {
	local name missing=()

	for name; do
		[[ " ${missing[*]} " == *" $name "* ]] || have_package "$name" || missing+=("$name")
	done
	[ ${#missing[@]} != 0 ] || return 0

	command -v apt-get >/dev/null ||
		die "missing prerequisites: ${missing[*]}" \
			"These are Debian's names. Install your system's equivalents and try again."
	say "installing missing packages: ${missing[*]}"
	apt_install install "${missing[@]}" ||
		die "could not install ${missing[*]}" \
			"As root, run: apt-get update && apt-get install -o APT::Get::Upgrade-By-Source-Package=false ${missing[*]}"
}

# need_build_depends PROFILES: those of the Debian source in this folder.
need_build_depends() {
	dpkg-checkbuilddeps -B -P "$1" && return
	say "installing the missing build dependencies"
	apt_install build-dep --arch-only -P "$1" ./ ||
		die "could not install the build dependencies" \
			"Install the packages listed above as root, and try again."
}

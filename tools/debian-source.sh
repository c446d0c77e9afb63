# shellcheck shell=bash
#
# Fetching Debian's source package of PostgreSQL, from any suite, with a
# private apt state.  Of the system's set-up only the mirror and options such
# as proxies are used, and nothing is changed.  Needs lib.sh.

DEBIAN_KEYRING=${SNAPCACHE_DEBIAN_KEYRING:-/usr/share/keyrings/debian-archive-keyring.gpg}

# debian_mirror SUITE: print the configured mirror that would carry SUITE.
debian_mirror() {
	local label=Debian suffix='' codename uri

	[[ $1 != *-security ]] || { label=Debian-Security suffix=-security; }
	# shellcheck disable=SC2016 # apt expands these
	uri=$(apt-get indextargets --format '$(REPO_URI)' "Label: $label" | sed -n 1p)
	if [ -z "$uri" ]; then
		# No index has been fetched yet, so labels are unknown: go by suite.
		codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
		# shellcheck disable=SC2016
		uri=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
			"Release: $codename$suffix" "Component: main" | sed -n 1p)
	fi
	echo "$uri"
}

# debian_index FOLDER SUITE...: fetch the suites' source indexes into FOLDER.
debian_index() {
	local state=$1 suite uri
	shift

	if ! command -v apt-get >/dev/null || [ ! -r "$DEBIAN_KEYRING" ]; then
		say "  Debian's source is out of reach: that needs apt and $DEBIAN_KEYRING"
		return 1
	fi
	mkdir -p "$state/lists/partial" "$state/cache" "$state/none"
	for suite; do
		uri=$(debian_mirror "$suite")
		[ -z "$uri" ] || echo "deb-src [signed-by=$DEBIAN_KEYRING] $uri $suite main"
	done >"$state/sources.list"
	if [ ! -s "$state/sources.list" ]; then
		say "  Debian's source is out of reach: apt is set up with no Debian mirror"
		return 1
	fi

	# The system's hooks would clean or refresh the system's caches.
	cat >"$state/apt.conf" <<-END
		Dir::Etc::SourceList "$state/sources.list";
		Dir::Etc::SourceParts "$state/none";
		Dir::State::Lists "$state/lists";
		Dir::State::status "/dev/null";
		Dir::Cache "$state/cache";
		#clear APT::Update::Pre-Invoke;
		#clear APT::Update::Post-Invoke;
		#clear APT::Update::Post-Invoke-Success;
	END
	# Suites that were fetched remain usable when another one fails.
	step "reading Debian's index of $*" "$state/update.log" \
		apt-get -c "$state/apt.conf" update || true
}

# The upstream release in a Debian version: 18.6 for 18.6-3.
upstream_of() {
	local version=${1#*:}

	echo "${version%%-*}"
}

# debian_versions FOLDER PACKAGE: print the listed versions, oldest first.
debian_versions() {
	apt-cache -c "$1/apt.conf" showsrc --only-source "$2" 2>/dev/null |
		sed -n 's/^Version: \([0-9]*\.[0-9]*-\)/\1/p' | sort -uV || true
}

# debian_download FOLDER PACKAGE VERSION: fetch into FOLDER/VERSION/.  apt
# checks each file against the signed index.
debian_download() {
	mkdir -p "$1/$3"
	step "downloading Debian's $2 $3" "$1/download.log" env -C "$1/$3" \
		apt-get -qq -c "$1/apt.conf" source --download-only --only-source "$2=$3" && return
	say "  $2 $3 is listed but could not be downloaded"
	return 1
}

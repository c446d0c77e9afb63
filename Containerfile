# A patched PostgreSQL with snapcache preloaded; see docs/container.md.

ARG BASE=debian:bookworm-slim

FROM $BASE AS build
ARG PG=18
RUN apt-get update && apt-get install -y --no-install-recommends make ca-certificates
COPY . /snapcache
RUN make -C /snapcache server PG=$PG PREFIX=/usr/local/pgsql
# The packages of the libraries that it links to.  dpkg may know /usr/lib as /lib.
RUN ldd /usr/local/pgsql/bin/* /usr/local/pgsql/lib/*.so | \
	sed -n 's|.* => \(/usr\)\?/lib/\([^ ]*\) .*|*/lib/\2|p' | sort -u | \
	xargs dpkg-query --search >/owners && cut -d : -f 1 /owners | sort -u >/usr/local/pgsql/packages

FROM $BASE
ARG PG=18
COPY --from=build /usr/local/pgsql /usr/local/pgsql
RUN groupadd --system --gid 999 postgres && \
	useradd --system --uid 999 --gid postgres --home-dir /var/lib/postgresql --shell /bin/bash postgres && \
	apt-get update && \
	xargs -a /usr/local/pgsql/packages apt-get install -y --no-install-recommends locales xz-utils zstd && \
	rm -r /var/lib/apt/lists/* && \
	localedef -i en_US -f UTF-8 en_US.UTF-8 && \
	install -d -o postgres -g postgres -m 1777 /var/lib/postgresql /var/run/postgresql && \
	mkdir /docker-entrypoint-initdb.d && \
	printf '%s\n' "listen_addresses = '*'" "unix_socket_directories = '/var/run/postgresql, /tmp'" \
		"shared_preload_libraries = 'snapcache'" >>/usr/local/pgsql/share/postgresql.conf.sample
COPY container/entrypoint /usr/local/bin/

ENV PATH=/usr/local/pgsql/bin:$PATH LANG=en_US.utf8 PG_MAJOR=$PG PGDATA=/var/lib/postgresql/$PG/docker
USER postgres
VOLUME /var/lib/postgresql
EXPOSE 5432
# A fast shutdown
STOPSIGNAL SIGINT
ENTRYPOINT ["entrypoint"]
CMD ["postgres"]

FROM python:3.14-slim-trixie

# The XDG variables set the default data directory and the location of the embedded PostgreSQL.
# Setting BOLTPROXY_DATA instead would conflict with --postgres.
ENV PATH=/opt/boltproxy/venv/bin:$PATH \
    XDG_CACHE_HOME=/opt/boltproxy/cache \
    XDG_DATA_HOME=/var/lib \
    BOLTPROXY_LISTEN=0.0.0.0:7687 \
    BOLTPROXY_MONITOR=2004

RUN useradd --uid 7687 --user-group --no-create-home --shell /usr/sbin/nologin boltproxy \
    && install -d -o boltproxy -g boltproxy -m 700 /var/lib/boltproxy \
    && install -d -o boltproxy -g boltproxy /opt/boltproxy/cache

COPY . /opt/boltproxy/source
RUN python -m venv /opt/boltproxy/venv \
    && pip install --no-cache-dir --constraint /opt/boltproxy/source/constraints.txt /opt/boltproxy/source

USER 7687:7687

# Install PostgreSQL at build time, so that a container can start without network access.
RUN python -c "from boltproxy.postgres.embedded.binaries import ensure_binaries_installed; ensure_binaries_installed()" \
    && rm -r /opt/boltproxy/cache/boltproxy/downloads

VOLUME /var/lib/boltproxy
EXPOSE 7687
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client, sys; c = http.client.HTTPConnection('127.0.0.1', 2004); c.request('GET', '/health'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["boltproxy"]
CMD ["serve"]

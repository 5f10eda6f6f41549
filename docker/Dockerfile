# From the repository's root: docker build -f docker/Dockerfile -t rewp .
# Any base with Python 3.11 or later, its venv module and glibc will do.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python3 -m venv /opt/rewp
COPY . /source
RUN /opt/rewp/bin/pip install --constraint /source/constraints.txt /source \
    && sh /source/docker/ensure_liblsl.sh /opt/rewp \
    && /opt/rewp/bin/pip uninstall --yes pip \
    && find /opt/rewp/lib -type d -name tests -prune -exec rm -r {} +

FROM ${BASE}
RUN useradd --uid 10001 --create-home rewp && install --directory --owner rewp --mode 700 /data
COPY --from=build /opt/rewp /opt/rewp
COPY docker/healthcheck.py docker/replay.py /opt/rewp/
# Off loopback the service requires a token, and makes one if REWP_TOKEN is not set.
ENV PATH=/opt/rewp/bin:$PATH REWP_HOST=0.0.0.0 REWP_PORT=8420 REWP_DATA=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/rewp
VOLUME /data
EXPOSE 8420
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s CMD ["python", "-S", "/opt/rewp/healthcheck.py"]
ENTRYPOINT ["rewp"]
CMD ["serve"]

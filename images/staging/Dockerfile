# objnav-stage, with no simulator.
# Build with BuildKit, from the repository's root. docs/docker.md describes the arguments.
ARG BASE_IMAGE=python:3.12.11-slim-bookworm


FROM ${BASE_IMAGE} AS package
COPY images/staging/build.lock /
RUN python -m pip install --no-cache-dir --require-hashes -r /build.lock
ARG COMMIT
COPY . /source
RUN python -m pip wheel --no-cache-dir --no-deps --no-build-isolation /source -w /wheels \
    && echo "${COMMIT:-$(sh /source/images/common/read-commit /source/.git)}" >/commit


FROM ${BASE_IMAGE}
RUN --mount=source=images/staging/requirements.lock,target=/requirements.lock \
    python -m pip install --no-cache-dir --require-hashes -r /requirements.lock \
    && useradd --uid 1000 --home-dir /tmp objnav \
    && install -d -m 1777 /data
COPY --chmod=755 images/common/entrypoint /usr/local/bin/
RUN --mount=from=package,target=/package \
    python -m pip install --no-cache-dir --no-deps --no-index /package/wheels/* \
    && cp /package/commit /etc/objnav-commit

ARG VERSION=0.1.0
ARG COMMIT
LABEL org.opencontainers.image.title="staging" \
    org.opencontainers.image.description="Downloads, unpacks and checks objnav's episodes and scenes" \
    org.opencontainers.image.licenses="MIT" \
    org.opencontainers.image.version="${VERSION}" \
    org.opencontainers.image.revision="${COMMIT}"
ENV OBJNAV_IMAGE_NAME=staging OBJNAV_IMAGE_VERSION=${VERSION} OBJNAV_DATA=/data HOME=/tmp PYTHONUNBUFFERED=1
USER 1000:1000
WORKDIR /data
# Its verdict is its exit status. While it runs, it is healthy as long as it has somewhere to write.
HEALTHCHECK CMD ["entrypoint", "test", "-w", "/data"]
ENTRYPOINT ["/usr/local/bin/entrypoint"]
CMD ["objnav-stage", "hm3d_v1", "--if-token"]

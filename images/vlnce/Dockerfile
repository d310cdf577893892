# VLN-CE on habitat-sim 0.1.7.
# Build with BuildKit, from the repository's root. docs/docker.md describes the arguments.
ARG BASE_IMAGE=python:3.8.20-slim-bookworm
ARG CONDA_IMAGE=mambaorg/micromamba:2.0.5
# Any image with habitat_sim, magnum and corrade under /habitat.
ARG SIMULATOR_IMAGE=published-simulator


FROM ${CONDA_IMAGE} AS published-simulator
USER root
# No hash of this package is on record. The build prints the one that it got.
ARG HABITAT_SIM_SHA256
RUN --mount=source=images/common/collect-habitat-sim,target=/collect \
    micromamba create --yes --no-deps --prefix /sim --override-channels -c aihabitat -c conda-forge \
        habitat-sim=0.1.7=py3.8_headless_linux_856d4b08c1a2632626bf0d205bf46471a99502b7 \
    && sh /collect "$MAMBA_ROOT_PREFIX/pkgs" /sim /habitat "$HABITAT_SIM_SHA256"

FROM ${SIMULATOR_IMAGE} AS simulator


FROM ${BASE_IMAGE} AS builder
COPY images/vlnce/build.lock /
RUN python -m pip install --no-cache-dir --require-hashes -r /build.lock

FROM builder AS dependencies
COPY images/vlnce/requirements.lock /
RUN python -m pip wheel --no-cache-dir --no-deps --no-build-isolation --require-hashes \
        -r /requirements.lock -w /wheels

FROM builder AS package
ARG COMMIT
COPY . /source
RUN python -m pip wheel --no-cache-dir --no-deps --no-build-isolation /source -w /wheels \
    && echo "${COMMIT:-$(sh /source/images/common/read-commit /source/.git)}" >/commit


FROM ${BASE_IMAGE}
# The EGL loader, Mesa for the CPU, and the X11 libraries that this release's recipe lists.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        libegl1 libopengl0 libglvnd0 libgomp1 libx11-6 libxext6 libegl-mesa0 libgl1-mesa-dri \
        libxcursor1 libxi6 libxinerama1 libxrandr2 \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt \
    && useradd --uid 1000 --home-dir /tmp objnav \
    && install -d -m 1777 /data /cache /runs
RUN --mount=from=dependencies,source=/wheels,target=/wheels \
    python -m pip install --no-cache-dir --no-deps --no-index /wheels/*
COPY --from=simulator /habitat /opt/habitat
# This release links to its own copy of Corrade, by a path that held only where it was built.
RUN echo /opt/habitat/habitat_sim/_ext >/etc/ld.so.conf.d/habitat.conf && ldconfig
COPY --chmod=644 images/common/10_nvidia.json /usr/share/glvnd/egl_vendor.d/
COPY --chmod=755 images/common/entrypoint images/common/healthcheck /usr/local/bin/
RUN --mount=from=package,target=/package \
    python -m pip install --no-cache-dir --no-deps --no-index /package/wheels/* \
    && cp /package/commit /etc/objnav-commit \
    && echo /opt/habitat >"$(python -c 'import site; print(site.getsitepackages()[0])')/habitat.pth"

ARG VERSION=0.1.0
ARG COMMIT
LABEL org.opencontainers.image.title="vlnce" \
    org.opencontainers.image.description="VLN-CE on habitat-sim 0.1.7" \
    org.opencontainers.image.licenses="MIT" \
    org.opencontainers.image.version="${VERSION}" \
    org.opencontainers.image.revision="${COMMIT}"
# Without `graphics`, nvidia-smi works but EGL sees no GPU.
ENV OBJNAV_IMAGE_NAME=vlnce OBJNAV_IMAGE_VERSION=${VERSION} \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics \
    OBJNAV_DATA=/data OBJNAV_CACHE=/cache NUMBA_CACHE_DIR=/cache/numba HOME=/tmp PYTHONUNBUFFERED=1
USER 1000:1000
WORKDIR /runs
EXPOSE 8000
HEALTHCHECK --interval=5s --timeout=10s --start-period=5m CMD ["healthcheck", "http://127.0.0.1:8000/ready"]
ENTRYPOINT ["/usr/local/bin/entrypoint"]
CMD ["objnav", "serve", "--host", "0.0.0.0", "--dataset", "sample_vln"]

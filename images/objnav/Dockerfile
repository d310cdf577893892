# ObjectNav on habitat-sim 0.2.4 and habitat-lab 0.2.420230405. Also runs the evaluator and the browser page.
# Build with BuildKit, from the repository's root. docs/docker.md describes the arguments.
ARG BASE_IMAGE=python:3.9.23-slim-bookworm
ARG CONDA_IMAGE=mambaorg/micromamba:2.0.5
# Any image with habitat_sim, magnum and corrade under /habitat.
ARG SIMULATOR_IMAGE=published-simulator


FROM ${CONDA_IMAGE} AS published-simulator
USER root
ARG HABITAT_SIM_SHA256=b0609226581c04c48b6bef3df1252d2ff970c2985984bbf417e2048b52a0a3c3
RUN --mount=source=images/common/collect-habitat-sim,target=/collect \
    micromamba create --yes --no-deps --prefix /sim --override-channels -c aihabitat -c conda-forge \
        habitat-sim=0.2.4=py3.9_headless_linux_f179b584bcd713c5a2a998132211e2cae881d6d1 \
    && sh /collect "$MAMBA_ROOT_PREFIX/pkgs" /sim /habitat "$HABITAT_SIM_SHA256"

FROM ${SIMULATOR_IMAGE} AS simulator


FROM ${BASE_IMAGE} AS builder
COPY images/objnav/build.lock /
RUN python -m pip install --no-cache-dir --require-hashes -r /build.lock

FROM builder AS dependencies
COPY images/objnav/requirements.lock /
RUN python -m pip wheel --no-cache-dir --no-deps --no-build-isolation --require-hashes \
        -r /requirements.lock -w /wheels

FROM builder AS package
ARG COMMIT
COPY . /source
RUN python -m pip wheel --no-cache-dir --no-deps --no-build-isolation /source -w /wheels \
    && echo "${COMMIT:-$(sh /source/images/common/read-commit /source/.git)}" >/commit


FROM ${BASE_IMAGE}
# The EGL loader, and Mesa for the CPU. NVIDIA's own libraries come from the host, at run time.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        libegl1 libopengl0 libglvnd0 libgomp1 libx11-6 libxext6 libegl-mesa0 libgl1-mesa-dri \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt \
    && useradd --uid 1000 --home-dir /tmp objnav \
    && install -d -m 1777 /data /cache /runs
RUN --mount=from=dependencies,source=/wheels,target=/wheels \
    python -m pip install --no-cache-dir --no-deps --no-index /wheels/*
COPY --from=simulator /habitat /opt/habitat
COPY --chmod=644 images/common/10_nvidia.json /usr/share/glvnd/egl_vendor.d/
COPY --chmod=755 images/common/entrypoint images/common/healthcheck /usr/local/bin/
RUN --mount=from=package,target=/package \
    python -m pip install --no-cache-dir --no-deps --no-index /package/wheels/* \
    && cp /package/commit /etc/objnav-commit \
    && echo /opt/habitat >"$(python -c 'import site; print(site.getsitepackages()[0])')/habitat.pth"

ARG VERSION=0.1.0
ARG COMMIT
LABEL org.opencontainers.image.title="objnav" \
    org.opencontainers.image.description="ObjectNav on habitat-sim 0.2.4 and habitat-lab 0.2.420230405" \
    org.opencontainers.image.licenses="MIT" \
    org.opencontainers.image.version="${VERSION}" \
    org.opencontainers.image.revision="${COMMIT}"
# Without `graphics`, nvidia-smi works but EGL sees no GPU.
ENV OBJNAV_IMAGE_NAME=objnav OBJNAV_IMAGE_VERSION=${VERSION} \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics \
    OBJNAV_DATA=/data OBJNAV_CACHE=/cache NUMBA_CACHE_DIR=/cache/numba HOME=/tmp PYTHONUNBUFFERED=1
USER 1000:1000
WORKDIR /runs
EXPOSE 8000
HEALTHCHECK --interval=5s --timeout=10s --start-period=5m CMD ["healthcheck", "http://127.0.0.1:8000/ready"]
ENTRYPOINT ["/usr/local/bin/entrypoint"]
CMD ["objnav", "serve", "--host", "0.0.0.0"]

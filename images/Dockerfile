# Every image: NAME is objnav, vlnce, staging or agent. Build with BuildKit, from the repository's root.
# docs/reference/images.md describes the arguments. An empty one takes its default.
ARG NAME=objnav
ARG BASE_IMAGE
ARG TOOLS_IMAGE
ARG CONDA_IMAGE
ARG SIMULATOR_IMAGE

FROM ${BASE_IMAGE:-python:3.9.23-slim-bookworm} AS objnav-base
FROM ${BASE_IMAGE:-python:3.8.20-slim-bookworm} AS vlnce-base
FROM ${BASE_IMAGE:-python:3.12.11-slim-bookworm} AS staging-base
FROM ${BASE_IMAGE:-python:3.12.11-slim-bookworm} AS agent-base


# --- objnav's wheel, and the record of what it was built from.

FROM ${TOOLS_IMAGE:-python:3.12.11-slim-bookworm} AS source
RUN apt-get update && apt-get install --yes --no-install-recommends git
COPY images/staging/build.lock /
RUN python -m pip install --no-cache-dir --require-hashes -r /build.lock
WORKDIR /source
COPY LICENSE README.md pyproject.toml ./
COPY images images
COPY objnav objnav
COPY staging staging

FROM source AS package
RUN python -m hatchling build --target wheel --directory /wheels \
    && python -c 'import sys, tomllib; print(*tomllib.load(sys.stdin.buffer)["project"]["dependencies"], sep="\n")' \
        <pyproject.toml >/dependencies.txt

FROM source AS record
ARG COMMIT
# As a pattern, it may match nothing.
COPY .gi[t] /git/
RUN sh images/common/record-source /git /record "$COMMIT"


# --- habitat-sim, as habitat_sim, magnum and corrade under /habitat.

FROM ${CONDA_IMAGE:-mambaorg/micromamba:2.0.5} AS published-simulator
USER root
ARG NAME
ARG HABITAT_SIM_FILE
ARG HABITAT_SIM_SHA256
COPY images/common/install-habitat-sim /
COPY package[s] /packages/
RUN cd / && sh install-habitat-sim "$NAME" /habitat "$HABITAT_SIM_FILE" "$HABITAT_SIM_SHA256"

FROM ${SIMULATOR_IMAGE:-published-simulator} AS simulator


# --- What each image has besides objnav.

FROM ${NAME}-base AS wheels
ARG NAME
COPY images/${NAME}/build.lock /
RUN python -m pip install --no-cache-dir --require-hashes -r /build.lock
COPY images/${NAME}/requirements.lock /
RUN python -m pip wheel --no-cache-dir --no-deps --no-build-isolation --require-hashes \
        -r /requirements.lock -w /wheels

FROM ${NAME}-base AS common
USER root
RUN useradd --uid 1000 --non-unique --home-dir /tmp objnav \
    && install -d -m 1777 /data /cache /runs \
    && install -d /etc/objnav && install -d -o 1000 /opt/extra
# Libraries ask for $USER when the user id has no name.
ENV OBJNAV_DATA=/data OBJNAV_CACHE=/cache NUMBA_CACHE_DIR=/cache/numba HOME=/tmp USER=objnav \
    PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1
ENTRYPOINT ["/usr/local/bin/entrypoint"]

FROM common AS locked
RUN --mount=from=wheels,source=/wheels,target=/wheels \
    --mount=source=images/common/trim-packages,target=/trim-packages \
    python -m pip install --no-deps --no-index /wheels/* && sh /trim-packages
# Where `pip install` writes in an image made from this one. Only user 1000 could read its home folder.
ENV PYTHONUSERBASE=/opt/extra PATH=/opt/extra/bin:$PATH

FROM locked AS staging-runtime
WORKDIR /data
# Its verdict is its exit status. While it runs, it is healthy as long as it has somewhere to write.
HEALTHCHECK CMD ["entrypoint", "test", "-w", "/data"]
CMD ["objnav-stage", "hm3d_v1", "--if-token"]

FROM locked AS server
ARG NAME
RUN --mount=source=images/common/install-egl,target=/install-egl sh /install-egl "$NAME"
COPY --chmod=644 images/common/10_nvidia.json /usr/share/glvnd/egl_vendor.d/
COPY --from=simulator /habitat /opt/habitat
# habitat-sim 0.1.7 links to its own copy of Corrade, by a path that held only where it was built.
RUN echo /opt/habitat >"$(python -c 'import site; print(site.getsitepackages()[0])')/habitat.pth" \
    && echo /opt/habitat/habitat_sim/_ext >/etc/ld.so.conf.d/habitat.conf && ldconfig \
    && find /opt/habitat -type f -exec sha256sum {} + | LC_ALL=C sort >/etc/objnav/simulator.sha256
# Without `graphics`, nvidia-smi works but EGL sees no GPU.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics
# The kernels are compiled with the image, for any server's processor and not only the builder's.
ENV NUMBA_CACHE_DIR=/opt/kernels NUMBA_CPU_NAME=x86-64-v2 NUMBA_CPU_FEATURES=
WORKDIR /runs
EXPOSE 8000
HEALTHCHECK --interval=5s --timeout=10s --start-period=5m CMD ["healthcheck", "http://127.0.0.1:8000/ready"]

FROM server AS objnav-runtime
CMD ["objnav", "serve", "--host", "0.0.0.0"]

FROM server AS vlnce-runtime
CMD ["objnav", "serve", "--host", "0.0.0.0", "--dataset", "sample_vln"]

FROM common AS agent-runtime
ARG AGENT=template
ENV PIP_BREAK_SYSTEM_PACKAGES=1
COPY agents/${AGENT}/setup.sh /etc/objnav/
RUN sh /etc/objnav/setup.sh
COPY agents/${AGENT}/requirements.txt /etc/objnav/
COPY --from=package /dependencies.txt /etc/objnav/
RUN python -m pip install -r /etc/objnav/dependencies.txt -r /etc/objnav/requirements.txt \
    && install -d -m 1777 /home/agent /weights && ln -s /weights /home/agent/.cache
ENV HOME=/home/agent PYTHONPATH=/agent${PYTHONPATH:+:$PYTHONPATH}
WORKDIR /runs
CMD ["objnav", "eval", "--help"]


# --- Last, since it changes most often: objnav itself.

FROM ${NAME}-runtime
RUN --mount=from=package,target=/package --mount=from=record,source=/record,target=/record \
    python -m pip install --no-deps --no-index /package/wheels/* \
    && cd /package/source/images/common && install entrypoint healthcheck worker /usr/local/bin/ \
    && cp /record/* /etc/objnav/ \
    && if [ "$NUMBA_CACHE_DIR" = /opt/kernels ]; then sh compile-kernels; fi
ARG NAME
ARG VERSION=0.2.0
ARG COMMIT
LABEL org.opencontainers.image.title="${NAME}" \
    org.opencontainers.image.description="Part of objnav, a benchmark stack for Habitat ObjectNav and VLN-CE" \
    org.opencontainers.image.licenses="MIT" \
    org.opencontainers.image.version="${VERSION}" \
    org.opencontainers.image.revision="${COMMIT}"
ENV OBJNAV_IMAGE_NAME=${NAME} OBJNAV_IMAGE_VERSION=${VERSION}
USER 1000:1000

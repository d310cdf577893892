# objnav's image with this plug-in. docs/guides/plugins.md has the commands.
ARG BASE=objnav/objnav:base
FROM ${BASE}
COPY --chown=1000 . /tmp/plugin
RUN pip install /tmp/plugin

# Publishes the images of a version tag. docs/development/testing.md lists the repository settings that it needs.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  release:
    name: Test, publish and describe the images
    runs-on: ubuntu-24.04
    environment: release
    timeout-minutes: 120
    permissions:
      contents: write
      packages: write
    env:
      REGISTRY: ${{ vars.IMAGE_REGISTRY }}
      OBJNAV_TEST_CONTAINERS: cpu
      OBJNAV_COMMIT: ${{ github.sha }}
      OBJNAV_TAG: release
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-python@v5
        with: {python-version: "3.13", cache: pip}
      - uses: anchore/sbom-action/download-syft@v0
        id: syft

      - name: Check the tag and the settings
        run: |
          : "${REGISTRY:?Set the repository variable IMAGE_REGISTRY to HOST/OWNER/NAME.}"
          version=$(python -c 'import objnav; print(objnav.__version__)')
          [ "v$version" = "$GITHUB_REF_NAME" ] || { echo "objnav/version.py says $version."; exit 1; }

      - name: Replay the reference recordings
        run: scripts/test -m containers tests/containers

      - name: Fetch habitat-lab 0.1.7, for the recorder's tests
        uses: actions/checkout@v4
        with: {repository: facebookresearch/habitat-lab, ref: v0.1.7, path: habitat-lab, persist-credentials: false}

      - name: Run the habitat tests inside the images
        env:
          OBJNAV_TEST_LAB_017: habitat-lab
          OBJNAV_DEVICE: cpu
        run: scripts/images/test-habitat

      - name: Build, and publish
        env:
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
          LOGIN: ${{ vars.REGISTRY_USER || github.actor }}
          SYFT: ${{ steps.syft.outputs.cmd }}
        run: |
          docker compose build staging objnav vlnce
          docker login --username "$LOGIN" --password-stdin "${REGISTRY%%/*}" <<<"$PASSWORD"
          scripts/images/publish "$OBJNAV_TAG" "$REGISTRY" dist

      - name: Attach the digests and the bills of materials
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file dist/images.md dist/images.env dist/*.json

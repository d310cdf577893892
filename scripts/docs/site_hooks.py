"""MkDocs hooks that let the same Markdown work in the repository and on the site."""

from __future__ import annotations

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[2]
# The files outside docs/ that are pages too, and their names on the site.
TOP_LEVEL_PAGES = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "CONTRIBUTING.md": "contributing.md",
}

_RELATIVE_LINK = re.compile(r"\[(?P<text>[^\[\]]*)\]\((?!https?:)(?P<file>[^)#]+)(?P<anchor>#[^)]*)?\)")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for source, name in TOP_LEVEL_PAGES.items():
        files.append(File.generated(config, name, abs_src_path=str(ROOT / source)))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    """Convert links between the repository's files to links that work on the site."""
    name = page.file.src_uri
    folder_on_site = posixpath.dirname(name)
    folder = "" if name in TOP_LEVEL_PAGES.values() else posixpath.join("docs", folder_on_site)

    def convert(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(folder, link["file"]))
        anchor = link["anchor"] or ""
        if target in TOP_LEVEL_PAGES or target.startswith("docs/"):
            on_site = TOP_LEVEL_PAGES.get(target) or posixpath.relpath(target, "docs")
            return f"[{link['text']}]({posixpath.relpath(on_site, folder_on_site or '.')}{anchor})"
        if not (ROOT / target).exists():
            return link[0]  # MkDocs reports it
        if config.repo_url:
            return f"[{link['text']}]({config.repo_url}/blob/main/{target}{anchor})"
        return link["text"] if link["text"].startswith("`") else f"{link['text']} (`{target}`)"

    return _RELATIVE_LINK.sub(convert, markdown)

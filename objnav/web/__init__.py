"""The pages that run in a browser: the live page and the viewer."""

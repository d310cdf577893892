"""report.html, which opens offline."""

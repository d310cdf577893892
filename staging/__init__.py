"""Downloads and unpacks episodes and scenes into a data root."""

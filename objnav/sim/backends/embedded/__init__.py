"""The backend that needs only pip packages."""

"""A reproducible benchmark stack for Habitat ObjectNav and VLN-CE."""

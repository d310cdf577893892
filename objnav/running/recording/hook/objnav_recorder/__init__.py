"""Watches habitat. It is one package, because methods have files with names such as objnav_agent.py."""

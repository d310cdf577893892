"""`objnav view`: a stored run, step by step."""

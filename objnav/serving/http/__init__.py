"""The HTTP code that the server and the web pages share."""

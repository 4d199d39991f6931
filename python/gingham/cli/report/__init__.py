"""What a command found, and its three forms: terminal text, a folder of files and a page."""

"""What a fitted model says about its data, and its forms: terminal text, a page and a folder."""

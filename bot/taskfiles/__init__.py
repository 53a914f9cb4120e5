"""Task files on disk: finding, watching, reading and safely writing them."""

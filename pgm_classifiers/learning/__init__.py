"""From encoded rows and experts' knowledge to structures and tables."""

"""From a model to flat log tables, and from encoded rows to posteriors."""

"""What a person sees of a model: labelled tables and drawings."""

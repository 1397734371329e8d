"""The papers' applications, built from the rest of the library."""

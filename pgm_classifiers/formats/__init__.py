"""Tables, networks and examples in the forms that other programs and people have them."""

"""Tables, pictures and sentences as plain data, before they become a page or text."""

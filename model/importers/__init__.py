"""Published models in Hugging Face's layout, converted to model folders: one file for each family."""

"""One module for each format, with a function `parse`. The table of formats is one folder up."""

"""From a command's files and options to the data that its model takes."""

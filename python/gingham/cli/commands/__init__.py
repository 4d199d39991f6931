"""The options and help of each command. Nothing heavy is imported, so that help is instant."""

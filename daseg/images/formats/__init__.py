"""From a file's bytes to its stored values, by the library that knows its format."""

"""The coordinating process: it hands out runs, holds the limits and alone writes the results."""

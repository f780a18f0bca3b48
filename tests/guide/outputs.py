import doctest


def reads_as(printed, shown):
    """Whether a page shows what was printed. `...` stands for any text, and space at the end of a line is ignored."""
    return doctest.OutputChecker().check_output(_trimmed(shown), _trimmed(printed), doctest.ELLIPSIS)


def _trimmed(text):
    return "\n".join(line.rstrip() for line in text.strip().splitlines())

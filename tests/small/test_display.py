from reflexion_agent.small import TextPrinter

KEY = "sk-" + "a1B2" * 10


def test_words_are_printed_as_they_end_with_no_key_and_no_control_character(capsys, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", KEY)
    show = TextPrinter()
    for piece in ("The k", "ey i"):
        show(piece)
    assert capsys.readouterr().err == "The key "
    for piece in f"s {KEY} \x1b[2J\n":
        show(piece)
    printed = capsys.readouterr().err
    assert "a1B2" not in printed and printed.endswith(" \\x1b[2J\n")

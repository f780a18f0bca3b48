import pytest

from reflexion_agent.readers.text_files import read_text

WESTERN = "Größe, café, ação, “naïve” – 5 €, 20 °C, m³, ¿qué?, «été»…\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "a").write_bytes(WESTERN.replace("\n", newline).encode(encoding))
    assert read_text(tmp_path / "a") == WESTERN


@pytest.mark.parametrize("data", ["Привет".encode("cp1251"), "Wrocław".encode("cp1250"), "café".encode() + b" th\xe9"])
def test_whatever_is_read_as_windows_1252_is_named_with_the_fix(tmp_path, caplog, data):
    (tmp_path / "mine.txt").write_bytes(data)
    read_text(tmp_path / "mine.txt")
    (warning,) = caplog.messages
    assert "mine.txt is not UTF-8" in warning and "save it as UTF-8" in warning


@pytest.mark.parametrize(
    "data",
    ["あ、".encode("shift_jis"), "Tür".encode("cp850"), b"\xef\xbb\xbfth\xe9", "cut".encode("utf-16")[:-1]],
)
def test_what_is_no_text_in_those_encodings_is_refused(tmp_path, data):
    (tmp_path / "mine.txt").write_bytes(data)
    with pytest.raises(ValueError, match=r"mine.txt.* as UTF-8"):
        read_text(tmp_path / "mine.txt")


def test_a_nul_is_refused_with_its_line(tmp_path):
    (tmp_path / "mine.txt").write_bytes(b"first\r\nsecond\0")
    with pytest.raises(ValueError, match="line 2: there is a NUL character"):
        read_text(tmp_path / "mine.txt")

import pytest

from reflexion_agent.readers.text_files import read_text

WESTERN = "Größe, café, ação, “naïve” – 5 €, 20 °C, m³, ¿qué?, «été»…\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "a").write_bytes(WESTERN.replace("\n", newline).encode(encoding))
    assert read_text(tmp_path / "a") == WESTERN


@pytest.mark.parametrize(
    "data",
    [
        "Привет".encode("cp1251"),
        "Καλημέρα".encode("cp1253"),
        "你好世界".encode("gbk"),
        "テスト".encode("shift_jis"),
        "안녕하세요".encode("cp949"),
        "Wrocław".encode("cp1250"),
        "café".encode("mac_roman"),
        "café".encode("cp850"),
        "café".encode() + " thé".encode("cp1252"),
        "plain".encode("utf-16-le"),
    ],
)
def test_another_encoding_is_refused_and_not_garbled(tmp_path, data):
    (tmp_path / "a").write_bytes(b"first\n" + data)
    with pytest.raises(ValueError, match=r"line 2: .*Save it as UTF-8"):
        read_text(tmp_path / "a")

import pytest

from askdir.storage import AskdirError, load_settings


def test_arguments_win_over_variables_and_those_over_the_file(tmp_path, monkeypatch):
    (config := tmp_path / "config.toml").write_text('model = "file"\nmax_rounds = 2\nrpm = 7\n')
    monkeypatch.setenv("ASKDIR_MODEL", "variable")
    monkeypatch.setenv("ASKDIR_MAX_ROUNDS", "3")
    settings = load_settings(config, model="argument", max_rounds=None)
    assert (settings.model, settings.max_rounds, settings.rpm) == ("argument", 3, 7)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("max_round = 2", "max_round in .* is not a setting"), ("rpm = 1.5", "rpm must be"), ("rpm =", "cannot be read")],
)
def test_a_wrong_settings_file_is_named(tmp_path, text, cause):
    (config := tmp_path / "config.toml").write_text(text)
    with pytest.raises(AskdirError, match=cause):
        load_settings(config)


def test_a_wrong_option_is_wrong_usage(askdir, tmp_path):
    assert askdir("ask", tmp_path, "Why?", "--max-rounds", "-1").returncode == 2

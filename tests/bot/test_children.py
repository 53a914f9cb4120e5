import pytest

from bot.settings.children import child_environment, located, others_secrets


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("job.py", "@/job.py"),
        ("./job.py now", "@/job.py now"),
        ("python3 -u job.py job.py", "python3 -u @/job.py job.py"),
        ("test test", "test test"),
        ("./in-the-task-folder.sh", "./in-the-task-folder.sh"),
    ],
)
def test_a_script_is_found_beside_the_config(tmp_path, written, meant):
    (tmp_path / "job.py").touch()
    (tmp_path / "test").touch()
    assert " ".join(located(tuple(written.split()), tmp_path)) == meant.replace("@", str(tmp_path))


def test_a_plain_word_as_a_password_does_not_empty_the_environment():
    process = {"USER": "admin", "HOME": "/home/admin", "ALL_PROXY": "http://u:admin@proxy:1"}
    assert list(child_environment(process, ["admin"])) == ["USER", "HOME"]


def test_not_every_variable_that_sounds_secret_is():
    variables = {"MAX_TOKENS": "10000000", "KEY_FILE": "/etc/some.pem", "API_KEY": "sk-12345"}
    assert others_secrets(variables.items()) == ["sk-12345"]

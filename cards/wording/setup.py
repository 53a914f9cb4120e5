"""What `init`, `doctor` and `group` say."""

from cards.text import one_line
from cards.wording import Language, Voice, setup_en, setup_zh

SETUP_PHRASES: dict[Language, dict[str, str]] = {"zh": setup_zh.PHRASES, "en": setup_en.PHRASES}
_LONGEST_VALUE = 1000


class SetupVoice(Voice):
    """The bot's voice, with more phrases."""

    def say(self, key: str, /, **values: object) -> str:
        if (phrase := SETUP_PHRASES[self.language].get(key)) is None:
            return super().say(key, **values)
        return phrase.format(**{k: one_line(str(v), _LONGEST_VALUE) for k, v in values.items()})

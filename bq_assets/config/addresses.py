"""The forms that addresses in the settings must have, as written and once their variables are filled in."""

import re
from dataclasses import dataclass

from bq_assets.config.variables import VARIABLE, expand
from bq_assets.errors import InputError


@dataclass(frozen=True)
class Form:
    """One kind of address. No message quotes an address, since it may hold a secret."""

    pattern: str
    described: str

    def as_written(self, text: str, name: str = "it") -> str:
        """Return the text if it has this form, or may have once it is filled in. Else raise ValueError."""
        # A digit can stand for any part of an address but its scheme.
        sample = VARIABLE.sub("1", text)
        if not (VARIABLE.match(text) or re.fullmatch(self.pattern, sample, re.DOTALL)):
            raise ValueError(f"{name} must be {self.described}")
        return text

    def filled(self, text: str, setting: str) -> str:
        """The address with its variables filled in. Raises InputError if one is unset, or spoils the form."""
        address = expand(text, setting)
        if not re.fullmatch(self.pattern, address, re.DOTALL):
            names = " and ".join(VARIABLE.findall(text))
            raise InputError(f"{setting} must be {self.described}. Check the value of {names}.")
        return address


PLACE = Form(r"s3://[\w.-]+(/.*)?|(?!.*://).+", "a folder, or s3://bucket/prefix with no credentials in it")
ENDPOINT = Form(r"https?://[^@\s]+", "an http:// or https:// URL with no credentials in it")
HEARTBEAT = Form(r"https?://\S+", "an http:// or https:// URL")
SCHEDULER = Form(r"(tcp|tls)://[^@/\s]+:\d{1,5}", "an address such as tcp://host:8786")

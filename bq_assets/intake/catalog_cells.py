"""The cells of models.csv and benchmarks.csv, as people type them."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal

_BLANKS = {"null", "nan", "na", "n/a", "#n/a", "<na>", "-", "--", "–", "—", "−"}
_BILLIONS = {"m": Decimal("0.001"), "b": Decimal(1), "t": Decimal(1000)}
_SHARES = ("chance", "min_ds", "min_cad")
_MONTHS = "january february march april may june july august september october november december"
_TIME = re.compile(r"[t ,]+\d\d?:\d\d.*$")


def is_blank(cell: str) -> bool:
    return cell.strip().casefold() in _BLANKS


def read_text(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return re.sub(r"^'(?=[=+@-])", "", cell.strip())


def read_number(cell: str, column: str) -> str:
    """The number in plain notation. Other text is left for the column's own check to refuse."""
    text = unicodedata.normalize("NFKC", cell).casefold().replace("−", "-")
    text = re.sub(r"(?<=\d)[\s'’](?=\d{3}(?!\d))", "", text)
    parts = re.fullmatch(r"([+-]?[\d.,]*\d(?:e[+-]?\d\d?)?)\s*([mbt%]?)", text)
    if not parts:
        return cell
    digits, unit = parts.groups()
    if column == "items" and re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", digits):
        digits = re.sub(r"[.,]", "", digits)
    elif re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", digits):
        either = f"{digits.replace(',', '')} or {digits.replace(',', '.')}"
        raise ValueError(f"this may be {either}; write the one that you mean")
    elif "," in digits and "." in digits:
        digits = digits.replace(min(",.", key=digits.rindex), "")
    digits = digits.replace(",", ".")
    if digits.count(".") > 1:
        return cell
    if column == "params_b" and unit in _BILLIONS:
        return str(Decimal(digits) * _BILLIONS[unit])
    if column in _SHARES and unit == "%":
        return str(Decimal(digits) / 100)
    return cell if unit else f"{Decimal(digits):f}"


def read_day(cell: str) -> date:
    """A bare year or month stands for its first day."""
    if re.fullmatch(r"[3-5]\d{4}", cell):
        # A spreadsheet's count of days.
        return date(1899, 12, 30) + timedelta(days=int(cell))
    text = _TIME.sub("", cell.casefold())
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", re.sub(r"^(\d{4})\.0$", r"\1", text))
    parts = re.findall(r"\d+|[^\W\d]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b|^[a-z]+day,? ", "", text))
    years = [part for part in parts if re.fullmatch(r"[12]\d{3}", part)]
    numbers = [int(part) for part in parts if part.isdecimal() and part not in years]
    months = [_month(part) for part in parts if not part.isdecimal()]
    readings = [[*months, *numbers]]
    if len(numbers) == 2 and not months and parts[0] not in years:
        readings.append(numbers[::-1])
    days = set()
    if len(years) == 1 and len(months) <= 1 and len(parts) <= 3:
        for reading in readings:
            month, day, *_ = *reading, 1, 1
            with suppress(ValueError, OverflowError):
                days.add(date(int(years[0]), month, day))
    if len(days) > 1:
        raise ValueError(f"this date is ambiguous; write {min(days)} or {max(days)}")
    if not days:
        raise ValueError("write the date as 2025-03-31")
    return days.pop()


def _month(word: str) -> int:
    months = enumerate(_MONTHS.split(), 1)
    return next((number for number, name in months if len(word) >= 3 and name.startswith(word)), 0)

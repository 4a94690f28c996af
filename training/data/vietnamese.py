"""Names, places and money of Vietnam, which translated talks hardly ever mention."""

import random
import re

_FAMILY = "Nguyễn Trần Lê Phạm Hoàng Huỳnh Phan Vũ Võ Đặng Bùi Đỗ Hồ Ngô Dương Lý Đinh Trịnh Đào Mai"
_MIDDLE = "Văn Thị Hữu Đức Minh Ngọc Thanh Quốc Xuân Thu Kim Gia Bảo Hồng Quang Thùy"
# Most given names are everyday words too (Hoa is a flower), and a model must learn not to translate them.
_GIVEN = (
    "An Anh Bình Châu Chi Cường Dũng Dung Giang Hà Hải Hạnh Hiếu Hoa Hòa Hùng Hương Khánh Lan Linh Long Mai "
    "Nam Nga Nhung Phong Phúc Phương Quân Sơn Tâm Thảo Thắng Thủy Trang Trung Tuấn Tuyết Vân Việt Yến"
)
PLACES = (
    ("Hanoi", "Hà Nội"),
    ("Ho Chi Minh City", "Thành phố Hồ Chí Minh"),
    ("Ho Chi Minh City", "TP. Hồ Chí Minh"),
    ("Ho Chi Minh City", "TP.HCM"),
    ("Saigon", "Sài Gòn"),
    ("Da Nang", "Đà Nẵng"),
    ("Hai Phong", "Hải Phòng"),
    ("Can Tho", "Cần Thơ"),
    ("Hue", "Huế"),
    ("Nha Trang", "Nha Trang"),
    ("Da Lat", "Đà Lạt"),
    ("Hoi An", "Hội An"),
    ("Vung Tau", "Vũng Tàu"),
    ("Phu Quoc", "Phú Quốc"),
    ("Sa Pa", "Sa Pa"),
    ("Bien Hoa", "Biên Hòa"),
    ("Quang Ninh", "Quảng Ninh"),
    ("Nghe An", "Nghệ An"),
    ("Ha Long Bay", "vịnh Hạ Long"),
    ("the Mekong Delta", "Đồng bằng sông Cửu Long"),
)
_UNITS = (("dong", "đồng"), ("dong", "đồng"), ("dong", "đồng"), ("VND", "VND"), ("euros", "euro"))
_AMOUNT = r"\d+(?:[.,]\d+)*"
_DOLLARS = (
    re.compile(rf"\$ ?({_AMOUNT}(?: (?:thousand|million|billion|trillion))?)|\bdollars\b"),
    re.compile(rf"\$ ?({_AMOUNT}(?: (?:nghìn|ngàn|triệu|tỷ|tỉ))*)|\b(?:đô[ -]?la(?: Mỹ)?|USD)\b"),
)


def person(rng: random.Random) -> str:
    family, middle, given = (rng.choice(names.split()) for names in (_FAMILY, _MIDDLE, _GIVEN))
    return rng.choice((given, f"{middle} {given}", f"{family} {given}", f"{family} {middle} {given}"))


def other_currency(english: str, vietnamese: str, rng: random.Random) -> tuple[str, str]:
    """Where each side speaks of dollars once, it speaks of another currency."""
    sides = english, vietnamese
    if any(len(pattern.findall(side)) != 1 for pattern, side in zip(_DOLLARS, sides, strict=True)):
        return sides
    english, vietnamese = map(_with_unit, _DOLLARS, sides, rng.choice(_UNITS))
    return english, vietnamese


def _with_unit(dollars: re.Pattern[str], text: str, unit: str) -> str:
    return dollars.sub(lambda match: f"{match[1]} {unit}" if match[1] else unit, text)

"""What a heading says about the row or column that it names."""

import re
import unicodedata
from enum import Enum
from functools import lru_cache


class Role(Enum):
    """The value is the pattern of headings, in lower case and without spaces or punctuation."""

    DATE = "dates?|time|period|month|quarter|timeperiod|observationdate|datetime|yearmonth|prdde|sasdate"
    KOREAN_DATE = "(수록)?시점|날짜|일자|기간|[년연]월|기준(일|일자|[년연]월)"
    VALUE = "values?|datavalue|obsvalue|dt|값|자료값|수치값?|데이터값?"
    VALID_FROM = "validfrom|realtimestart"
    VALID_TO = "validto|realtimeend"
    SERIES = "series(id|name)?|variable"
    TABLE = "통계표명?|통계명|statname|tblnm"
    API_ITEM = r"itemname\d|itmnm|c\dnm|통계항목명\d"
    TABLE_CODE = "statcode|통계표코드"
    ITEM_CODE = r"itemcode\d|통계항목코드\d"
    UNIT = "units?|단위|unitname|unitnm"
    TRANSFORM = "변환"
    CYCLE = "prdse|cycle|(수록)?주기"
    IGNORED = r"가중치|wgt|weight|unnamed\d+|비고|주석|코드\(.*\)|\[[a-z0-9]+\].+"
    ITEM = ".*"


DATES = (Role.DATE, Role.KOREAN_DATE)
_PATTERNS = [(role, re.compile(role.value)) for role in Role]


@lru_cache(maxsize=4096)
def role_of(heading: str) -> Role:
    word = re.sub(r"[\s_:.-]", "", unicodedata.normalize("NFKC", heading).lower())
    return next(role for role, pattern in _PATTERNS if pattern.fullmatch(word))


def is_remark(text: str) -> bool:
    """Whether a cell above the table is a note, such as `# Source` or `Unit: %`."""
    return text.startswith("#") or bool(re.match(r"\W*\w+( \w+)? ?:", text))

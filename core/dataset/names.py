"""What a column's name says about it. The patterns match its words, in lower case."""

import re
from collections.abc import Iterable

_BEING = (
    "customer|client|patient|person|participant|subject|member|user|employee|student|household"
    "|family|borrower|driver|firm|company|business|account|card|device|machine|unit|vehicle"
)
# Alone, these more often name an amount, as a loan's does.
_ENTITY = f"({_BEING}|cust|pat|emp|acct|policy|contract|loan|order|case|engine|serial)"
_NUMBER = "(id|no|nr|nbr|num|number|code|key|ref|name|#)"

ENTITY = re.compile(rf"^(id|{_BEING})$|\b{_ENTITY} ?{_NUMBER}$|^id {_ENTITY}$")
_PERIOD = "(year|month|week|day|date|time)"
ID = re.compile(
    rf"^(?!{_PERIOD} (id|key)$).*\b(id|uuid|guid|udi|key|[psuce]id)$|^id |^(index|row|unnamed 0)$"
    rf"|{ENTITY.pattern}"
)
CODE = re.compile(
    r"\b(zip|zipcode|postcode|postal|plz|diag(?= ?\d)|diagnosis"
    r"|icd|dx|drg|cpt|sic|naics|mcc|fips|sku)\d*\b"
    r"|\bcode$|\w cd$"
)
COUNT = re.compile(r"^(n|num|number|times) |\b(count|previous|prior|past)\b")
MEASURE = re.compile(
    r"\b(income|salary|wages?|pay|amount|amt|price|cost|fee|charges?|balance|debt|limit|premium"
    r"|revenue|sales|spend|value|total|sum|count|score|rate|age|weight|height|size|length|area"
    r"|distance|population|pop|duration|tenure|hours?|days?|weeks?|months?|years?)\b"
    rf"|time(stamp)?\b|{COUNT.pattern}"
)

LABEL = re.compile(
    r"^(y|class|classes|classe|clase|response|status|result)$"
    r"|\b(target|label|outcome|actual|obs|observed|truth|ziel|cible|objetivo)\b"
)
STATUS = re.compile(r"\b(loan|account|claim|payment|credit|customer) status$")
HARM = re.compile(
    r"\b(churn|fraud|default|delinq|dlq|bankrupt|fail|attrit|exited|termd|terminat|cancel|readmi"
    r"|malignan|cancer|disease|stroke|recur|relaps|recid|charged off|written off)"
    r"|\b(died|dead|death|event|left|bad|spam|claim|no show)\b"
)
EVENT = re.compile(
    r"\b(surviv|convert|purchased|approv|reject|respond|diagnos)|\b(deny|denied|purchase|response)\b"
    rf"|{HARM.pattern}|{STATUS.pattern}"
)
PREDICTION = re.compile(
    r"\b(pred|preds|predict(ed|ions?)?|y ?hat|forecast|estimate|flagged|scored)\b"
)
CONFIDENCE = re.compile(r"\b(score|confidence|conf|prob|proba|probability)\b")
TRAIT = re.compile(
    r"\b(sex|gender|male|female|m f|age|married|marital|race|smok\w*|trt|arm|site)\b"
)
LETS_THROUGH = re.compile(r"(?<!not )\b(approv|accept|allow|pass(ed)?\b|granted|cleared)")


def words(name: str) -> str:
    """'patientID' and 'Patient_ID' are both 'patient id'."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z#])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return re.sub(r"[^\w#]+|_+", " ", spaced).strip().lower()


def says(pattern: re.Pattern[str], name: object) -> bool:
    return bool(pattern.search(words(str(name))))


def named(pattern: re.Pattern[str], names: Iterable[str]) -> list[str]:
    return [name for name in names if says(pattern, name)]

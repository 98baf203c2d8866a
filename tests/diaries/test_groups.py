from datetime import date, datetime

import pandas as pd
import pytest

from ictal.diaries.counting import Lights
from ictal.diaries.groups import read_groups
from ictal.errors import IctalWarning, LabelError, OptionError

EXPECTED = [
    ("Rat 1", "vehicle", date(2024, 3, 4), "A"),
    ("rat2", "drug", date(2024, 3, 25), "B"),
    ("rat3", "drug", None, "C"),
]


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "arms.csv").write_text(text, encoding=encoding)
    return listed(read_groups(tmp_path / "arms.csv"))


def listed(enrolled):
    return [(row.subject, row.group, row.day0, row.code) for row in enrolled.values()]


@pytest.mark.parametrize(
    "text",
    [
        "subject,group,day 0,code\nRat 1,vehicle,2024-03-04,A\nrat2,drug,2024-03-25,B\nrat3,drug,,C\n",
        "Study 7;;;\n\nAnimal ID;Treatment;Day_0 (date);Pseudonym\nRat\xa01;vehicle;04.03.2024;A\n"
        ";;;\nrat2;drug;25.03.2024;B\nrat3;Drug ;n/a;C",
        "Patient\tArm\tDay0\tCode\nRat 1\tvehicle\t3/4/24\tA\nrat2\tdrug\t3/25/2024\tB\n"
        "rat3\tdrug\t-\tC\nRAT3\tdrug\t\tC\n",
        "ID,Group,Day zero,Code\nRat 1,vehicle,4 Mar 2024,A\nrat2,drug,2024-03-25 09:30,B\nrat3,drug,,C\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_sheet_reads_the_same_however_it_was_typed(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == EXPECTED


def test_a_dataframe_is_a_sheet_and_columns_that_are_not_read_are_named():
    frame = pd.DataFrame(EXPECTED, columns=["subject", "group", "day0", "code"]).assign(weight=300)
    frame["day0"] = [datetime(2024, 3, 4), datetime(2024, 3, 25), None]

    with pytest.warns(IctalWarning, match="not weight"):
        assert listed(read_groups(frame)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("subject,day 0\nrat1,4/3/2024\n", "row 2: .* could be 2024-03-04 or 2024-04-03"),
        ("subject,day 0\nrat1,4 March\n", "not a date"),
        ("subject,day 0\nrat1,3\n", "not a date"),
        ("subject,group\nrat1,a\nRat 1,b\n", "row 3: Rat 1 has another row"),
        ("subject,code\nrat1,A\nrat2,a\n", "also another subject's"),
        ("subject,code\nrat1,A\nrat2,\n", "rat2 has no code"),
        ("subject,group\nrat1,a\n,b\n", "the subject is missing"),
        ("subject,treatment,genotype\nrat1,a,b\n", "could each be the group"),
        ("rat1,a\nrat2,b\n", "needs a column named subject"),
    ],
)
def test_what_is_in_doubt_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(LabelError, match=cause):
        read(tmp_path, text)


def test_lights_may_be_on_across_midnight():
    phases = [
        Lights.parse("19:30–7").phase(datetime(2024, 1, 1, *at))
        for at in ((19, 29), (19, 30), (0, 0), (7, 0))
    ]

    assert phases == ["dark", "light", "light", "dark"]
    for text in ("07:00", "7-7", "07:00-25:00"):
        with pytest.raises(OptionError):
            Lights.parse(text)

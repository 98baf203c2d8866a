import pytest

from ictal.errors import OptionError
from ictal.recipes.catalogue import get_recipe


def test_typed_options_are_converted():
    assert get_recipe("default", {"gamma": " 0.5"}).gamma == 0.5


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("best", {}, "kumar2022"),
        ("default", {"depth": 3}, "It has: gamma"),
        ("default", {"gamma": "nan"}, "number"),
    ],
)
def test_a_wrong_name_or_option_lists_the_choices(name, options, message):
    with pytest.raises(OptionError, match=message):
        get_recipe(name, options)

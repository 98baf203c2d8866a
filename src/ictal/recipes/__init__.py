"""One module per paper, and the default."""

RECIPES = ("default", "kumar2022", "rajaguru2016", "gaidar2020", "rajendran2019", "murugavel2016")

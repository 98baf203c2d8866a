"""The methods that can be trained: the defaults for recordings and for clips, and five papers'."""

RECIPES = ("default", "kumar2022", "rajaguru2016", "gaidar2020", "rajendran2019", "murugavel2016")

"""Every source of labels: sheets, marks, event files, public sets' lists and review decisions."""

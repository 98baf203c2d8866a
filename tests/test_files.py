import os

from ictal.files import clearing_abandoned, replacing


def test_only_scratch_files_that_nobody_writes_to_are_cleared(tmp_path):
    abandoned, growing = tmp_path / ".0123456789ab.part", tmp_path / ".ba9876543210.part"
    download = tmp_path / ".night.edf.part"
    for path in (abandoned, growing, download):
        path.touch()
        os.utime(path, (0, 0))

    with replacing(tmp_path / "late.txt") as late, clearing_abandoned([tmp_path, tmp_path / "absent"]):
        growing.write_text("more")
        late.write_text("begun meanwhile")

    assert set(tmp_path.iterdir()) == {growing, download, tmp_path / "late.txt"}

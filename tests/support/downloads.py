"""Hand-ins, written as a course site's download has them."""

import io
import zipfile


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o120777 if name.endswith("bin/python") else 0o100644) << 16
            archive.writestr(entry, content)
    return data.getvalue()


def hand_in(folder, submissions):
    for name, files in submissions.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(_content(files))


def reasons(league):
    return {each.bot.name: str(each) for each in league.failed}


def _content(files):
    if isinstance(files, dict):
        return zipped(files)
    return files.encode() if isinstance(files, str) else files

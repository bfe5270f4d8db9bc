"""What the folders and the name of a file say of it: its label, side, fold and group."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from earwitness.corpus import conventions
from earwitness.corpus.folder import AudioFolder
from earwitness.corpus.groups import Origin
from earwitness.corpus.item import Item
from earwitness.corpus.listing import Listing
from earwitness.runtime.errors import Skipped, UsageError
from earwitness.runtime.notes import Note

Folders = dict[str, list[str | None]]  # for each role, the folder that gives it to each file


def folder_roles(names: Sequence[str]) -> Folders:
    """From the top down, each depth has one role, and the first with no other gives the label.

    A further depth that could as well give it is the "rival".
    """
    parts = [name.split("/") for name in names]  # of each path, what has no role yet
    roles: Folders = {}
    nothing = [None] * len(names)
    while True:
        # A test side may be the larger one, and is often published without its labels.
        sides = [conventions.side_in(each or "") for each in roles.get("split", nothing)]
        learned = "train" if "train" in sides else None
        judged = [each for each, side in zip(parts, sides, strict=True) if side == learned] or parts
        inside = [each for each in parts if len(each) > 1]
        if not inside or 2 * sum(len(each) > 1 for each in judged) < len(judged):
            return roles  # a plain folder of files, perhaps with a stray subfolder
        files = [(each[0], each[-1].rpartition(".")[0]) for each in inside]
        deeper = 2 * sum(len(each) > 2 for each in inside) >= len(inside)
        role = conventions.folder_role({folder for folder, _ in files}, files, deeper)
        strays = _strays(inside) if role == "label" and "label" not in roles else set()
        folders = [
            each.pop(0) if len(each) > 1 and (not strays or each[0] in strays) else None
            for each in parts
        ]
        if strays:
            folders = [each if conventions.side_in(each or "") else None for each in folders]
            role = "split" if any(folders) else "container"
        elif role == "label" and _kept_apart(folders, sides):
            role = "group"
        elif role == "label" and "label" in roles and _recur(folders, roles["label"]):
            if all(map(conventions.is_numbered_source, filter(None, roles["label"]))):
                roles.setdefault("group", roles.pop("label"))
            else:
                role = "rival"
        roles.setdefault(role, folders)


def _strays(paths: list[list[str]]) -> set[str]:
    """The folders among labels that are none: by their name, or as they hold the others again."""
    contents = defaultdict(set)
    for folder, inner, *_ in paths:
        contents[folder].add(inner)
    return {
        folder
        for folder, inner in contents.items()
        if len(contents) > 1
        if conventions.is_never_label(folder) or (len(inner) > 1 and inner <= contents.keys())
    }


def _recur(inner: list[str | None], outer: list[str | None]) -> bool:
    """Whether most files lie in one of several folders that stand under several `outer` ones."""
    spread = Counter(folder for folder, _ in set(zip(inner, outer, strict=True)))
    common = [folder for folder in inner if folder and spread[folder] > 1]
    return len(set(common)) > 1 and 2 * len(common) > len(inner)


def _kept_apart(folders: list[str | None], sides: list[str | None]) -> bool:
    """Folders that each lie on one side are speakers or sites: a label must be on several."""
    pairs = {(folder, side) for folder, side in zip(folders, sides, strict=True) if folder and side}
    several = [side for side, count in Counter(side for _, side in pairs).items() if count > 1]
    return len(pairs) == len(dict(pairs)) and len(several) > 1


def read_folder(audio: AudioFolder, task: str | None) -> Listing:
    listing, names = Listing([]), []
    for name in audio.names:
        if aside := next(filter(conventions.is_set_aside, name.split("/")[:-1]), None):
            reason = Note("corpus.set_aside", folder=aside)
            listing.skipped.append(Skipped(audio.prefix + name, reason))
        else:
            names.append(name)
    roles, nothing = folder_roles(names), [None] * len(names)
    labels, groups = roles.get("label", nothing), roles.get("group", nothing)
    tags, listing.task = _tags(set(filter(None, labels)), task)
    listing.items = [
        Item(str(audio.path / name), name, tags=tags.get(label), origin=Origin(group=group))
        for name, label, group in zip(names, labels, groups, strict=True)
    ]
    listing.sources = {role: _source(roles[role]) for role in roles.keys() & {"label", "group"}}
    if "group" in roles:
        listing.group_name = conventions.person_noun(next(filter(None, groups))) or "group"
    listing.unused_folders = sorted(set(filter(None, roles.get("rival", ()))))
    return listing


def add_folder_split(listing: Listing) -> None:
    """Take sides and folds from the folders or the files' names, where nothing else gives any."""
    if has_split(listing):
        return
    roles = folder_roles([item.name for item in listing.items])
    for role, read in (("split", conventions.side_in), ("fold", conventions.fold_in)):
        if role in roles:
            values = [folder and read(folder) for folder in roles[role]]
            listing.assign(role, values, _source(roles[role]))
    if not roles.keys() & {"split", "fold"}:
        sides = [conventions.side_in(item.name.rpartition("/")[2]) for item in listing.items]
        if all(sides) and len(set(sides)) > 1:
            listing.assign("split", sides, Note("corpus.file_names"))


def regroup_folders(listing: Listing) -> None:
    """Folders that were taken for labels are groups, where a table's split keeps them apart."""
    if getattr(listing.sources.get("label"), "kind", "") != "corpus.folders":
        return
    folders = [item.tags[0] if item.tags else None for item in listing.items]
    if _kept_apart(folders, [item.split for item in listing.items]):
        named = "group" in listing.sources
        listing.sources.setdefault("group", listing.sources.pop("label"))
        listing.items = [
            replace(item, tags=None, origin=item.origin if named else Origin(group=folder))
            for item, folder in zip(listing.items, folders, strict=True)
        ]


def _source(folders: list[str | None]) -> Note:
    return Note("corpus.folders", names=sorted(set(filter(None, folders))))


def has_split(listing: Listing) -> bool:
    return len({(item.split, item.fold) for item in listing.items} - {(None, None)}) > 1


def _tags(
    folders: set[str], task: str | None
) -> tuple[dict[str | None, tuple[str, ...]], str | None]:
    """Each folder's labels. Beside the folder `A`, `A,B` means both, and `-A` means not A."""
    text = {folder: unicodedata.normalize("NFC", folder).strip() for folder in folders}
    parts = {
        folder: tuple(filter(None, map(str.strip, text[folder].split(",")))) for folder in text
    }
    known = {each[0] for each in parts.values() if len(each) == 1}
    absent = {f"-{tag}" for tag in known if tag[0].isalpha()}
    shown = any(
        (len(each) > 1 and known & set(each)) or absent & set(each) for each in parts.values()
    )
    if task != "multilabel" and (task or not shown):
        return {folder: (text[folder],) for folder in folders if text[folder]}, task or "multiclass"
    return {
        folder: tuple(
            tag for tag in each if tag[0] != "-" and tag.lower() not in conventions.NO_TAG_FOLDERS
        )
        for folder, each in parts.items()
    }, "multilabel"


def add_pattern(listing: Listing, role: str, pattern: str) -> None:
    """Take each "label" or "group" from the file's name, or else from its folders too."""
    try:
        search = re.compile(pattern).search
    except (re.error, TypeError) as error:
        raise UsageError(
            Note("corpus.bad_pattern", pattern=pattern, role=role, error=error)
        ) from None
    items = listing.items
    found = [search(item.name.rpartition("/")[2]) for item in items]
    found = found if any(found) else [search(item.name) for item in items]
    values = [match and match[min(match.re.groups, 1)] for match in found]
    if unmatched := [item.name for item, value in zip(items, values, strict=True) if not value]:
        note = Note("corpus.unmatched", pattern=pattern, role=role, names=unmatched)
        if len(unmatched) == len(items):
            raise UsageError(note)
        listing.warnings.append(note)

    def changed(item: Item, value: str | None) -> Item:
        if role == "label":
            return replace(item, tags=(value,) if value else None)
        if value and "group" in listing.sources:
            return replace(item, more_groups=(*item.more_groups, f"{pattern}:{value}"))
        return replace(item, origin=Origin(group=value)) if value else item

    listing.items = [changed(item, value) for item, value in zip(items, values, strict=True)]
    source = Note("corpus.pattern", pattern=pattern)
    if role == "label":
        listing.task, listing.sources[role], listing.unused_folders = None, source, []
    else:
        listing.sources[role] = ", ".join(filter(None, [listing.sources.get(role), source]))
        listing.group_name = "group"

"""How an imported person joins those in the store."""

import dataclasses
import logging

from streamid.errors import ConflictError
from streamid.store.reading import Member
from streamid.store.records import UNDATED, Actor, Person, new_id
from streamid.store.writing import Writer

_log = logging.getLogger(__name__)


def merge(tables: Writer, actor: Actor, theirs: Person, *, replace: bool) -> bool:
    """False for someone who has opted out here, whom no import brings back."""
    namesake, same_id = tables.member(theirs.name), next(iter(tables.members([theirs.id])), None)
    found = [one for one in (same_id, namesake) if one]
    if any(one.state == "opted_out" for one in found):
        return theirs.state == "opted_out"
    ours = next((one for one in found if _is_same_person(tables, one, theirs)), None)
    if namesake and not ours and not replace:
        raise ConflictError(f"{theirs.name!r} is already enrolled from other speech; rename them, or replace")
    ours = ours or namesake
    if ours is None:
        tables.create(person := dataclasses.replace(theirs, id=new_id()) if same_id else theirs)
        tables.log(actor, person.id, "imported")
    elif theirs.state == "opted_out":
        _log.warning(
            "the export holds an opt-out, so one enrolled voice is erased; see the record of changes"
        )
        tables.opt_out(ours.id)
        tables.log(actor, ours.id, "opted_out", vacated=ours.name)
    elif replace:
        tables.erase_voice(ours.id)
        tables.set_consent(ours.id, None)
        _update(tables, ours, theirs, overwrite=True)
        tables.log(actor, ours.id, "replaced", "by an import")
    elif _update(tables, ours, theirs, overwrite=False):
        tables.log(actor, ours.id, "imported")
    return True


def _is_same_person(tables: Writer, ours: Member, theirs: Person) -> bool:
    if theirs.state == "opted_out":
        return ours.id == theirs.id
    digests = {entry.digest for entry in tables.entries([ours.id])[ours.id]}
    return any(recording.digest in digests for recording in theirs.recordings)


def _update(tables: Writer, ours: Member, theirs: Person, *, overwrite: bool) -> bool:
    """Recordings add up, and of anything else the newer stands. Gives whether that changed the person."""
    known = {entry.digest for entry in tables.entries([ours.id])[ours.id]}
    new = [recording for recording in theirs.recordings if recording.digest not in known]
    tables.add_recordings(ours.id, new)
    changed, attached = bool(new), tables.attachments(ours.id)
    for kind, attachment in theirs.attachments.items():
        if (own := attached.get(kind)) and not overwrite:
            if own.data == attachment.data:
                continue
            if UNDATED in (own.changed_at, attachment.changed_at):
                raise ConflictError(
                    f"the export's {kind} record of {ours.name!r} differs from the store's, and which is "
                    "newer is not known; replace them to take the export's"
                )
            if own.changed_at > attachment.changed_at:
                continue
        tables.attach(ours.id, kind, attachment)
        changed = True
    record = tables.speaker(ours.id)
    if theirs.consent and (record.consent is None or record.consent.at < theirs.consent.at):
        tables.set_consent(ours.id, theirs.consent)
        changed = True
    lifted_here = any(change.action == "unwatchlisted" for change in tables.changes(ours.id))
    if theirs.state == "watchlisted" != ours.state and (overwrite or not lifted_here):
        tables.update(ours.id, state=theirs.state)
        changed = True
    if theirs.last_used_at and theirs.last_used_at > (record.last_used_at or UNDATED):
        tables.mark_used([ours.id], theirs.last_used_at)
    return changed

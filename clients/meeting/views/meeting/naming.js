// The dialog that names a row, and perhaps enrols it.

import { ask, checkbox, field, nameIn, textInput } from "../../common/dialogs.js";
import { h } from "../../common/dom.js";
import { consentField, rename } from "../../common/store.js";
import { isNumbered } from "../../common/text.js";
import { merge } from "./corrections.js";
import { correctStore, enrollRow } from "./enrollments.js";

export function nameLabel(meeting, voice) {
  const { minutes } = meeting;
  const former = minutes.personOf(voice).name;
  const [stored] = minutes.storedFrom(voice);
  const recognised = !stored && minutes.enrolled.includes(former);
  const consent = Object.assign(consentField(), { hidden: true });
  const enrol = checkbox("enroll", "Enrol this voice for later meetings", "Stores their speech from this meeting on the server. Ask them first.");
  enrol.onchange = ({ target }) => (consent.hidden = !target.checked);
  return ask({
    title: `Name ${former}`,
    body: [
      field("Name", textInput("person", { value: isNumbered(former) ? "" : former })),
      stored && h("p", `This row was enrolled as ${stored.name}. Another name corrects that too.`),
      recognised && checkbox("respell", `Rename the enrolled ${former} too`, "For a misspelt name. Leave it if this is someone else."),
      enrol,
      consent,
    ],
    action: "Save",
    submit: async (fields) => {
      const name = nameIn(fields.person);
      if (!(await setName(meeting, voice, name))) return false;
      if (fields.respell?.checked && minutes.enrolled.includes(former)) await rename(former, name);
      await correctStore(meeting, voice);
      if (fields.enroll.checked) await enrollRow(meeting, voice, fields.consent.value.trim());
    },
  });
}

async function setName(meeting, voice, name) {
  const [person, holder] = [meeting.minutes.personOf(voice), meeting.minutes.personNamed(name)];
  if (!holder) meeting.edit({ type: "name", voice, name, title: `Named ${person.name} ${name}` });
  if (!holder || holder === person) return true;
  return ask({
    title: `${name} is already in this meeting`,
    body: h("p", `Is ${person.name} the same person? Their turns then move to ${name}, which you can undo.`),
    action: "Merge",
    cancel: "Use another name",
    submit: () => merge(meeting, voice, holder.id),
  });
}

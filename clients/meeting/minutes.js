// Who spoke when, as told by a stream's events.

const COLOURS = ["#4f63e0", "#d9661f", "#0f9484", "#c2409a", "#7d55d6", "#5c9121", "#1c86c4", "#cf3f4b", "#a67c00", "#64748b"];

export class Minutes {
  /** By label: { name, colour, enrolled, seconds }. */
  people = new Map();
  /** Final, in the order of their starts; two people's may overlap: { start, end, person }. */
  turns = [];
  /** The latest provisional turn event. */
  provisional = null;
  /** Counts the changes that reach back in time. */
  revision = 0;
  /** The first turn that has grown since the timeline drew them. */
  changedFrom = 0;
  #colours = 0;

  hear(turn) {
    if (!turn.final) {
      this.provisional = turn;
      return;
    }
    if (turn.speaker === null) return;
    if (!this.people.has(turn.speaker)) {
      const colour = COLOURS[this.#colours++ % COLOURS.length];
      this.people.set(turn.speaker, { name: turn.speaker, colour, seconds: 0 });
    }
    const person = this.people.get(turn.speaker);
    person.enrolled = turn.enrolled;
    person.seconds += turn.end - turn.start;
    this.#append({ start: turn.start, end: turn.end, person });
  }

  /** Renames a label, or merges it into one that exists. */
  relabel(speaker, name) {
    const person = this.people.get(speaker);
    if (!person || speaker === name) return;
    const other = this.people.get(name);
    if (other) {
      other.seconds += person.seconds;
      this.people.delete(speaker);
      for (const turn of this.turns.splice(0)) this.#append(turn.person === person ? { ...turn, person: other } : turn);
    } else {
      Object.assign(person, { name, enrolled: false });
      this.people = new Map([...this.people.values()].map((each) => [each.name, each]));
    }
    if (this.provisional?.speaker === speaker) this.provisional.speaker = name;
    this.revision++;
  }

  #append(turn) {
    const place = this.turns.findLastIndex(({ person }) => person === turn.person);
    const last = this.turns[place];
    if (last?.end >= turn.start) {
      last.end = Math.max(last.end, turn.end);
      this.changedFrom = Math.min(this.changedFrom, place);
    } else {
      this.turns.push(turn);
    }
  }
}

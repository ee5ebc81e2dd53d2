// Undo and redo. A step is a change, not a state, so it still applies after others' changes have been merged in.

/** @typedef {{ from: string, to: string }} Step the JSON of the nodes before and after */

const length = 100;

export class History {
  /** @type {Step[]} */
  #past = [];
  /** @type {Step[]} */
  #future = [];
  /** @type {unknown} */
  #typingIn;

  get canUndo() {
    return this.#past.length > 0;
  }
  get canRedo() {
    return this.#future.length > 0;
  }
  /** The step that `undo` would take back. */
  get last() {
    return this.#past.at(-1);
  }

  /**
   * @param {Step} step
   * @param {unknown} [typingIn] names a field, whose keystrokes share a step
   */
  record(step, typingIn) {
    if (step.from === step.to) return;
    if (typingIn && typingIn === this.#typingIn && this.last?.to === step.from) this.last.to = step.to;
    else this.#past = [...this.#past.slice(1 - length), step];
    [this.#future, this.#typingIn] = [[], typingIn];
  }

  /** Returns the change that takes back the last step. */
  undo() {
    const step = this.#move(this.#past, this.#future);
    return step && { from: step.to, to: step.from };
  }

  redo() {
    return this.#move(this.#future, this.#past);
  }

  /**
   * @param {Step[]} from
   * @param {Step[]} to
   */
  #move(from, to) {
    const step = from.pop();
    if (step) to.push(step);
    this.#typingIn = undefined;
    return step;
  }
}

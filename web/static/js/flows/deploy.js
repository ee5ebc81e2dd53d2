// Keeps the editor and the server in step: it deploys the edits, and merges in what others deploy.

import { Refusal, request } from "../api.js";
import { plural } from "../format.js";
import { onLive, poll } from "../live.js";
import { confirm, toast } from "../widgets.js";
import { keepChecking, ownErrors } from "./findings.js";
import { copy, parse, same, toFile } from "./format.js";
import { masked, unsealed } from "./secrets.js";
import { chooseVersions } from "./versions.js";

/** @import { FlowNode } from "./format.js" */
/** @import { Side, Versions } from "./merge.js" */
/** @import { Draft, Finding, Model, Revision } from "./model.js" */

/** A deploy first lets the old flows finish their messages. */
const deployTimeout = 60_000;

/** @returns {Promise<Revision>} */
const fetchRunning = () => request("flows", { headers: { "Node-RED-API-Version": "v2" } }, parse);

/**
 * @param {Versions} conflict
 * @returns {import("./versions.js").Question}
 */
function questionOf(conflict) {
  const { mine, theirs } = conflict;
  const note = !mine
    ? "You have deleted it, but they have changed it or rely on it."
    : !theirs
      ? "They have deleted it, but you have changed it or rely on it."
      : undefined;
  /** @type {[Side, string][]} */
  const answers = [
    ["mine", mine ? "Keep mine" : "Delete it"],
    ["theirs", theirs ? "Keep theirs" : "Delete it"],
  ];
  return { ...conflict, note, answers };
}

export class Deployer {
  /**
   * Running flows that cannot be merged in until the user has chosen.
   * @type {Revision | undefined}
   */
  unmerged;
  /**
   * The nodes of a deploy whose reply has not come.
   * @type {FlowNode[] | undefined}
   */
  #unconfirmed;
  /** Exchanges with the server take turns, so that an old reply never follows a newer one. */
  #turn = Promise.resolve();
  #waiting = 0;
  #showFindings;
  #onRefused;

  /**
   * @param {Model} model
   * @param {(errors: Finding[]) => void} onRefused
   */
  constructor(model, onRefused) {
    this.model = model;
    this.#onRefused = onRefused;
    this.#showFindings = keepChecking(model);
    onLive(({ rev }) => {
      if (this.#waiting > 0 || !model.rev) return;
      // The next poll tries again.
      if (rev !== (this.unmerged ?? model).rev) this.#inTurn(() => this.#catchUp()).catch(() => {});
      else if (this.unmerged) this.#take(this.unmerged);
    });
  }

  /** @param {() => Promise<void>} exchange */
  #inTurn(exchange) {
    this.#waiting++;
    const done = this.#turn.then(exchange).finally(() => this.#waiting--);
    this.#turn = done.catch(() => {});
    return done;
  }

  /**
   * Starts from the running flows, with a draft's edits on top.
   * @param {Draft} [draft]
   */
  async load(draft) {
    const running = await fetchRunning();
    this.model.open(running, draft);
    this.#take(running);
    if (this.model.dirty) toast("Your edits are back. They are not deployed yet.");
  }

  async #catchUp() {
    const [running, { model }] = [await fetchRunning(), this];
    const [sent, before] = [this.#unconfirmed, model.rev];
    if (sent && running.rev !== before && same(toFile(sent, masked), running.flows))
      return this.#confirm(sent, running.rev);
    this.#take(running);
    if (model.rev !== before && model.dirty)
      toast("The running flows have changed. Your edits are kept on top of them.");
  }

  /**
   * Merges the running flows in, unless the user must choose first.
   * @param {Revision} running
   */
  #take(running) {
    const { model } = this;
    const isNew = running.rev !== model.rev;
    this.unmerged = isNew && model.conflictsWith(running).length > 0 ? running : undefined;
    if (isNew && !this.unmerged) model.rebase(running);
    else model.announce("findings");
  }

  /** Asks about the nodes that both sides have changed, and merges. */
  settle() {
    return this.#inTurn(() => this.#settle("Merge"));
  }

  /** @param {string} verb */
  async #settle(verb) {
    const { model, unmerged } = this;
    if (!unmerged) return;
    const text = "These were changed in the running flows too. All other changes, yours and theirs, are kept.";
    const questions = model.conflictsWith(unmerged).map(questionOf);
    const answers = questions.length
      ? await chooseVersions({ title: "Choose between two versions", text, theirs: "Theirs", verb }, questions)
      : new Map();
    if (!answers) return;
    this.unmerged = undefined;
    model.rebase(unmerged, ({ id }) => answers.get(id));
  }

  deploy() {
    return this.#inTurn(() => this.#deploy());
  }

  /** @returns {Promise<void>} */
  async #deploy() {
    const { model } = this;
    await this.#settle("Merge and deploy");
    if (this.unmerged || !model.dirty) return;
    const rev = model.rev;
    const conflict = await this.#send(rev);
    if (!conflict) return;
    await this.#catchUp();
    if (this.unmerged || model.rev !== rev) return this.#deploy();
    const text = `Nothing was deployed: ${conflict.message}. Mend the file first, or replace it and lose that edit.`;
    if (!(await confirm("Replace the flow file?", text, "Replace the file"))) return;
    await this.#catchUp();
    if (this.unmerged || model.rev !== rev) return this.#deploy();
    await this.#send("");
  }

  /**
   * @param {string} rev the revision that may be replaced, or blank for any
   * @returns {Promise<Refusal | void>} the refusal, if the server has another revision
   */
  async #send(rev) {
    if (ownErrors(this.model).length > 0) return this.#refuse([]);
    const sent = copy(this.model.nodes);
    const body = JSON.stringify({ rev, flows: toFile(sent, unsealed) });
    const earlier = this.#unconfirmed;
    this.#unconfirmed = sent;
    try {
      const report = await request("flows", { method: "POST", body, timeout: deployTimeout });
      this.#showFindings(report.findings);
      this.#confirm(sent, report.rev, this.model.findings.length);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.#unconfirmed = earlier;
      if (error.status === 409) return error;
      if (!error.body.findings) throw error;
      this.#refuse(error.body.findings);
    }
  }

  /**
   * @param {FlowNode[]} sent
   * @param {string} rev
   */
  #confirm(sent, rev, warnings = 0) {
    [this.#unconfirmed, this.unmerged] = [undefined, undefined];
    this.model.confirm(sent, rev);
    toast(warnings > 0 ? `Deployed, with ${plural(warnings, "warning")}.` : "Deployed.");
    void poll();
  }

  /** @param {Finding[]} findings */
  #refuse(findings) {
    this.#showFindings(findings);
    const errors = this.model.findings.filter(({ severity }) => severity === "error");
    this.#onRefused(errors);
    toast(`Not deployed: ${plural(errors.length, "error")} to fix. The old flows keep running.`, "bad");
  }
}

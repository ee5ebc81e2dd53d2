package web_test

import (
	"testing"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testbed/browser"
)

// mergeProperties has two sides edit the same flows at random, and gives the first rule that the page's merge breaks.
const mergeProperties = `(async () => {
	const { merge, conflictsOf } = await import("./_page/js/flows/merge.js");
	const { copy, removeNodes, same, wiresFrom } = await import("./_page/js/flows/format.js");
	const byID = (nodes) => Object.fromEntries(nodes.map((node) => [node.id, node]));
	const wires = (nodes) => nodes.flatMap(wiresFrom).map(({ from, to }) => from + ">" + to);
	for (let seed = 1; seed <= 500; seed++) {
		let state = seed * 7919;
		const pick = (list) => list[(state = (state * 48271) % 2147483647) % list.length];
		const base = [..."abcdefgh"].map((id, i) => ({ id, type: "json", x: i, y: 0, wires: [[..."abcdefgh".slice(i + 1, i + 2)]] }));
		const edited = (side) => {
			let nodes = copy(base);
			for (let step = 0; step < 4; step++) {
				const [node, other] = [pick(nodes), pick(nodes)];
				pick([
					() => (node.name = side),
					() => (node.y = side.length),
					() => (node.wires = [[]]),
					() => (node.wires = [[...new Set([...node.wires[0], other.id])]]),
					() => nodes.push({ id: side + step, type: "json", x: 0, y: 0, wires: [[other.id]] }),
					() => (nodes = removeNodes(nodes, [node.id])),
				])();
			}
			return nodes;
		};
		const sides = { base, mine: edited("mine"), theirs: edited("theirs") };
		const [old, mine, theirs] = [base, sides.mine, sides.theirs].map(byID);
		const asked = conflictsOf(sides).map(({ id }) => id);
		const winner = pick(["mine", "theirs"]);
		const nodes = merge(sides, () => winner);
		const merged = byID(nodes);
		const rules = {
			"it asks only where both changed a node": asked.every((id) => !same(old[id], mine[id]) && !same(old[id], theirs[id])),
			"it asks where both named a node": base.every(({ id }) => !(mine[id]?.name && theirs[id]?.name) || asked.includes(id)),
			"the answer holds": asked.every((id) => merged[id]?.name === byID(sides[winner])[id]?.name),
			"no name or new node is lost": [...sides.mine, ...sides.theirs].every(({ id, name }) =>
				asked.includes(id) || ((!name || merged[id]?.name === name) && (old[id] || merged[id]))),
			"a deleted node stays deleted": base.every(({ id }) => (mine[id] && theirs[id]) || asked.includes(id) || !merged[id]),
			"no new wire is lost": [...wires(sides.mine), ...wires(sides.theirs)].every((wire) =>
				wires(base).includes(wire) || wire.split(">").some((id) => !merged[id]) || wires(nodes).includes(wire)),
			"no wire dangles": nodes.flatMap(wiresFrom).every(({ to }) => merged[to]),
			"the same edits need no merging": same(merge({ ...sides, theirs: sides.mine }, () => ""), sides.mine),
		};
		for (const [rule, holds] of Object.entries(rules)) if (!holds) return "seed " + seed + ": " + rule + ": " + JSON.stringify({ ...sides, nodes });
	}
	return "all hold";
})()`

func TestPageMergeLosesNoEdit(t *testing.T) {
	_, page := openPage(t, testbed.Config{Flow: "[]"})
	if verdict := browser.Eval[string](page, mergeProperties); verdict != "all hold" {
		t.Error(verdict)
	}
}

package flow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/flow/internal/flowfile"
)

// Severity says how much a finding matters.
type Severity string

const (
	// SeverityError keeps the flows from being deployed.
	SeverityError Severity = "error"
	// SeverityRisk marks something that runs but may lose data.
	SeverityRisk Severity = "risk"
	// SeverityUnsupported marks a part that does not run, while the rest does.
	SeverityUnsupported Severity = "unsupported"
)

// Finding is something wrong, risky or unsupported in a flow file.
type Finding struct {
	Severity Severity `json:"severity"`
	// Tab and Label say for people where it is. Node is the node's id in the file.
	// They are empty if it concerns the whole file.
	Tab     string `json:"tab,omitempty"`
	Node    string `json:"node,omitempty"`
	Label   string `json:"label,omitempty"`
	Message string `json:"message"`
}

func (f Finding) String() string {
	parts := slices.DeleteFunc([]string{string(f.Severity), f.Tab, f.Label, f.Message}, func(s string) bool { return s == "" })
	return strings.Join(parts, ": ")
}

// Report is the result of checking a flow file.
type Report struct {
	// Rev names the file's content.
	Rev      string    `json:"rev"`
	Findings []Finding `json:"findings"`
}

// Count returns the number of findings of a severity.
func (r Report) Count(severity Severity) (count int) {
	for _, f := range r.Findings {
		if f.Severity == severity {
			count++
		}
	}
	return count
}

var noSource = Finding{Severity: SeverityUnsupported, Message: "every source in these flows is unsupported, so no message can arrive"}

// SourceError returns an error if the flows can take no message because every source is unsupported.
// Such flows are deployed, so that they can be edited.
func (r Report) SourceError() error {
	if slices.Contains(r.Findings, noSource) {
		return errors.New(noSource.Message)
	}
	return nil
}

// add leaves out repeats, which each instance of a subflow would bring.
func (r *Report) add(f Finding) {
	if !slices.Contains(r.Findings, f) {
		r.Findings = append(r.Findings, f)
	}
}

// RefusedError is the error for flows that have findings of [SeverityError].
type RefusedError struct{ Report Report }

func (e *RefusedError) Error() string {
	text := "the flows cannot run:"
	for _, f := range e.Report.Findings {
		if f.Severity == SeverityError {
			text += "\n  " + strings.TrimPrefix(f.String(), "error: ")
		}
	}
	return text
}

// Check builds a flow file without running it, and reports what it finds.
func Check(flows []byte) Report { return compile(flows, "", nil).report }

// CheckFile is [Check] for flows that were read from path, beside which their credentials may lie.
func CheckFile(flows []byte, path string) Report { return compile(flows, path, nil).report }

// Check is [Check] for flows as [Runtime.Deploy] would take them, with the secrets that they leave out.
func (rt *Runtime) Check(flows []byte) Report {
	flows, missing := flowfile.RestoreSecrets(flows, rt.graph.Load().file, registered)
	report := CheckFile(flows, rt.options.File)
	report.addProblems(missing)
	return report
}

func (r *Report) addProblems(problems []flowfile.Problem) {
	for _, p := range problems {
		severity := SeverityRisk
		if p.Fatal {
			severity = SeverityError
		}
		r.add(Finding{severity, p.Tab, p.NodeID, p.Label, p.Message})
	}
}

// Export returns the running flows with their secrets masked, and their revision.
func (rt *Runtime) Export() (flows []byte, rev string) {
	g := rt.graph.Load()
	return g.file.Masked(registered), g.report.Rev
}

// Report returns the findings and revision of the running flows.
func (rt *Runtime) Report() Report { return rt.graph.Load().report }

func (g *graph) refusal() error {
	if g.report.Count(SeverityError) > 0 {
		return &RefusedError{g.report}
	}
	return nil
}

// Warn reports something that runs but may lose data or surprise. Call it in build or Check.
func (n *Node) Warn(format string, args ...any) { n.find(SeverityRisk, fmt.Sprintf(format, args...)) }

func (n *Node) find(severity Severity, message string) {
	n.graph.report.add(Finding{severity, n.scope.label, n.fileID, n.fileLabel(), message})
}

func (n *Node) fileLabel() string { return flowfile.Label(n.kind, n.name, n.fileID) }

// dropWiresToSources removes and reports the wires that lead to a node with no input.
func dropWiresToSources(n *Node) {
	for port := range n.wires {
		n.wires[port] = slices.DeleteFunc(n.wires[port], func(target *Node) bool {
			if target.handler == nil {
				n.Warn("broken wire: %s has no input, so messages end there", target.fileLabel())
			}
			return target.handler == nil
		})
	}
}

// fed returns the nodes that another node sends messages to.
func (g *graph) fed() map[*Node]bool {
	fed := map[*Node]bool{}
	for _, n := range g.nodes {
		for _, next := range n.successors() {
			fed[next] = true
		}
	}
	return fed
}

// selfSender is a node with an input that may also send messages without getting any.
type selfSender interface{ SendsByItself() bool }

// relay is a node that passes messages on, such as a link.
type relay interface {
	Relays() (links []*Node, changed []string)
}

// checkSources reports flows that have sources, none of which runs.
func (g *graph) checkSources() {
	fed, lacking := g.fed(), false
	for _, n := range g.nodes {
		first := !fed[n] && len(n.successors()) > 0
		switch impl := n.impl.(type) {
		case *broken:
			if !has[unsupported](impl.err) {
				return // the flows are refused anyway
			}
			lacking = lacking || first
		case dashboard:
			lacking = lacking || first
		case nil, HandlerFunc, relay: // it only reacts to other nodes
		default:
			sender, ok := impl.(selfSender)
			if ok && sender.SendsByItself() || !ok && !n.isConfig() && registry[n.kind].spec().Inputs == 0 {
				return
			}
		}
	}
	if lacking {
		g.report.add(noSource)
	}
}

// consequence says what follows from a node that does not run: what happens to its inputs, if it has
// any, and which nodes no message can reach without it.
func consequence(n *Node, forInputs string) (text string) {
	fed := n.graph.fed()
	if fed[n] && forInputs != "" {
		text = "; " + forInputs
	}
	sources := slices.DeleteFunc(slices.Clone(n.graph.nodes), func(other *Node) bool { return fed[other] })
	alive := reach(sources, func(other *Node) []*Node {
		switch other.impl.(type) {
		case *broken, dashboard:
			return nil
		}
		return other.successors()
	})
	after := reach(n.successors(), (*Node).successors)
	var cut []string
	for _, other := range n.graph.nodes {
		if after[other] && !alive[other] && other.kind != typeSubflowPort {
			cut = append(cut, other.String())
		}
	}
	if len(cut) > 0 {
		text += "; it cuts off " + strings.Join(cut, ", ")
	}
	return text
}

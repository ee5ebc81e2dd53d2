package flow

import (
	"fmt"
	"slices"
	"strings"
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
	return CheckFile(restoreSecrets(flows, rt.graph.Load().file), rt.options.File)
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

// fileLabel names the node so that it can be found both in an editor and in the file.
func (n *Node) fileLabel() string {
	if n.name == "" {
		return label(n.kind, "", n.fileID)
	}
	return fmt.Sprintf("%s (%s)", n, n.fileID)
}

func (n *Node) checkWires() {
	for _, target := range slices.Concat(n.wires...) {
		if target.handler == nil {
			n.find(SeverityError, fmt.Sprintf("broken wire: %s has no input", target.fileLabel()))
		}
	}
}

// consequence says what follows from a node that does not run: what happens to its inputs, if it has
// any, and which nodes no message can reach without it.
func (n *Node) consequence(forInputs string) (text string) {
	fed := map[*Node]bool{}
	for _, other := range n.graph.nodes {
		for _, next := range other.successors() {
			fed[next] = true
		}
	}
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

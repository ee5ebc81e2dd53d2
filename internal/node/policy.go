package node

// Policy is a service of the flows that says what their nodes may do on this machine.
type Policy struct {
	// AllowExec lets exec nodes run programs.
	AllowExec bool
	// Bind is the host on which a node listens if the flow names none. Blank means loopback.
	Bind string
}

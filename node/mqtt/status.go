package mqtt

import "github.com/parqflow/parqflow/flow"

var (
	statusConnected    = flow.Status{Fill: "green", Shape: "dot", Text: "connected"}
	statusConnecting   = flow.Status{Fill: "yellow", Shape: "ring", Text: "connecting"}
	statusDisconnected = flow.Status{Fill: "red", Shape: "ring", Text: "disconnected"}
)

func disconnectedBy(reason error) flow.Status {
	status := statusDisconnected
	status.Text += ": " + reason.Error()
	return status
}

// showStatus gives status nodes Node-RED's own spelling where it has one, since flows compare the text with it.
func showStatus(n *flow.Node, status flow.Status) {
	announced := status.Text
	if status == statusConnected || status == statusConnecting || status == statusDisconnected {
		announced = "node-red:common.status." + status.Text
	}
	n.SetStatusAs(status, announced)
}

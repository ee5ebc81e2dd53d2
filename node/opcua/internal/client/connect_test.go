package client

import (
	"testing"

	"github.com/gopcua/opcua/ua"
)

func TestAPasswordLeavesTheMachineInTheClearOnlyIfThatIsAllowed(t *testing.T) {
	for _, c := range []struct {
		host        string
		plain, want bool
	}{{"plc", false, false}, {"plc", true, true}, {"127.0.0.1", false, true}, {"localhost", false, true}} {
		l := &login{
			Options:     Options{URL: "opc.tcp://" + c.host + ":4840", User: "anna", PlainPassword: c.plain},
			endpoint:    &ua.EndpointDescription{SecurityMode: ua.MessageSecurityModeNone, SecurityPolicyURI: ua.SecurityPolicyURINone},
			tokenPolicy: &ua.UserTokenPolicy{},
		}
		if err := l.prepare(); (err == nil) != c.want {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

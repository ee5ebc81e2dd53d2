package opcua

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gopcua/opcua/ua"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/probe"
	"github.com/parqflow/parqflow/node/opcua/internal/client"
)

const maxProbed, maxValueShown = 5000, 60

func init() { probe.Register("opc.tcp", probeURL) }

// probeURL takes opc.tcp://USER@HOST:PORT?secpol=POLICY&secmode=MODE, of which only the host is needed.
func probeURL(ctx context.Context, target probe.Target, q probe.Query) (*probe.Report, error) {
	u, settings := *target.URL, target.URL.Query()
	password, _ := u.User.Password()
	c := endpointConfig{User: u.User.Username(), Password: cmp.Or(password, target.Password), Policy: settings.Get("secpol"), Mode: settings.Get("secmode")}
	u.User, u.RawQuery = nil, ""
	c.URL = u.String()
	options, err := c.options()
	if err != nil {
		return nil, err
	}
	options.StateDir = target.StateDir
	if c.Policy == "" {
		options.Policy = ""
	}
	return (&endpoint{options: options}).Probe(ctx, q)
}

// Probe lists the folders and variables below a node, with their present values.
func (e *endpoint) Probe(ctx context.Context, q probe.Query) (*probe.Report, error) {
	c := client.New(e.options)
	defer c.Close()
	session, err := c.Session(ctx)
	if err != nil {
		return nil, err
	}
	report := &probe.Report{Columns: []string{"tag", "node", "type", "value", "status"}, Notes: []string{
		fmt.Sprintf("%s, with the security %s. It offers %s.", e.options.URL, client.Security(session.Endpoint), client.Offers(session.Endpoints)),
	}}
	if fingerprint := client.Fingerprint(session.Endpoint.ServerCertificate); fingerprint != "" {
		report.Notes = append(report.Notes, fmt.Sprintf("Its certificate has the fingerprint %s.", fingerprint))
	}
	entries, err := list(ctx, session, cmp.Or(q.Node, client.Objects.String()))
	if errors.Is(err, client.ErrTooMany) {
		report.Notes = append(report.Notes, fmt.Sprintf("These are the first %d nodes; name a folder to see the others.", maxProbed))
	} else if err != nil {
		return nil, fmt.Errorf("%s cannot be listed: %w", cmp.Or(q.Node, "the server"), err)
	}
	nodes := make([]*ua.NodeID, len(entries))
	for i, entry := range entries {
		nodes[i] = entry.ID
	}
	values, err := session.Values(ctx, nodes...)
	for i, v := range values {
		report.Rows = append(report.Rows, rowOf(entries[i], v))
	}
	return report, err
}

func list(ctx context.Context, session *client.Session, name string) ([]client.Entry, error) {
	tree := session.Tree()
	node, err := tree.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	entries, err := tree.List(ctx, node, maxProbed)
	slices.SortStableFunc(entries, func(a, b client.Entry) int {
		return slices.Compare(strings.Split(a.Path, "/"), strings.Split(b.Path, "/"))
	})
	return slices.DeleteFunc(entries, func(e client.Entry) bool { return e.Path == "" }), err
}

// bytesInHex spells a ByteString as the column value_text does.
func bytesInHex(item any) (any, bool) {
	data, ok := item.([]byte)
	return hex.EncodeToString(data), ok
}

func rowOf(entry client.Entry, v *ua.DataValue) []probe.Cell {
	kind, text, status := "folder", "", ""
	if entry.Variable {
		kind, text, status = client.TypeName(v.Value), value.Text(client.Convert(v, bytesInHex)), client.StatusName(v.Status)
		if v.Value.Has(ua.VariantArrayValues) {
			kind += fmt.Sprintf("[%d]", max(v.Value.ArrayLength(), 0))
		}
	}
	if len(text) > maxValueShown {
		text = strings.ToValidUTF8(text[:maxValueShown], "") + "…"
	}
	return []probe.Cell{{Text: entry.Path, Pick: entry.ID.String()}, {Text: entry.ID.String()}, {Text: kind}, {Text: text}, {Text: status}}
}

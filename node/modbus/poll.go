package modbus

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/textfmt"
	"github.com/parqflow/parqflow/node/internal/plc"
	"github.com/parqflow/parqflow/node/internal/timeutil"
	"github.com/parqflow/parqflow/node/modbus/internal/bus"
	"github.com/parqflow/parqflow/node/modbus/internal/scan"
)

func init() {
	flow.Register(flow.Spec{
		Type:     "modbus poll",
		Category: "network",
		Outputs:  1,
		Strict:   true,
		Help: "Reads a list of tags from a Modbus device, and sends a row for each poll.\n\n" +
			"`msg.payload` has `time`, which lies on the interval's grid, and a column for each tag. " +
			"A tag that cannot be read is null. While the device is away there are no rows. " +
			"Rows go through the inbox, so they survive a kill.",
	}, newPoll)
}

type pollConfig struct {
	Server       string           `flow:"server,required,config=modbus-client" label:"Server" help:"The device."`
	Every        string           `flow:"every,required" default:"1s" label:"Every" help:"The time between polls, such as 100ms, 1s or 5m."`
	Tags         []scan.TagConfig `flow:"tags" label:"Tags" help:"What to read."`
	Unit         *uint8           `flow:"unitid" label:"Unit id" help:"By default, the server's."`
	Topic        string           `flow:"topic" label:"Topic" help:"Put in msg.topic."`
	MaxRegisters uint8            `flow:"maxRegisters" label:"Most registers" help:"The most to read in one request. By default 125, or as many as the device accepts."`
	MaxGap       *uint16          `flow:"maxGap" label:"Widest gap" help:"The most addresses between two tags that one request may read along. 0 reads nothing but the tags."`
}

// poll is a modbus poll node.
type poll struct {
	plc.Source
	client    *client
	unit      uint8
	limits    scan.Limits
	columns   []column
	indicator plc.Indicator
	lag       lag
}

type column struct {
	*scan.Tag
	name string
	key  []byte // the JSON before its value
}

func newPoll(n *flow.Node, c *pollConfig) (*poll, error) {
	device, err := flow.Config[*client](n, c.Server)
	if err != nil {
		return nil, err
	}
	p := &poll{Source: plc.Source{Node: n}, client: device, unit: device.unitOr(c.Unit), limits: scan.Limits{Registers: int(c.MaxRegisters), Gap: -1}}
	if c.MaxGap != nil {
		p.limits.Gap = int(*c.MaxGap)
	}
	p.Every, err = plc.Interval("every", c.Every, time.Millisecond)
	if err != nil {
		return nil, err
	}
	var unsigned []string
	taken := map[string]bool{"time": true}
	for i, config := range c.Tags {
		tag, err := scan.NewTag(config)
		if err == nil {
			err = checkTagKeys(value.AsObject(n.Properties().List("tags")[i]))
		}
		if err == nil && taken[strings.ToLower(config.Name)] {
			err = fmt.Errorf("there is a column %q already; give the tag another name", config.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("tag %q: %w", config.Name, err)
		}
		taken[strings.ToLower(config.Name)] = true
		p.columns = append(p.columns, column{tag, config.Name, append(textfmt.AppendQuoted([]byte{','}, config.Name), ':')})
		if tag.IsUint64() {
			unsigned = append(unsigned, config.Name)
		}
	}
	if unsigned != nil {
		p.Payload = func(row value.Raw) any { return unsignedRow{row, unsigned} }
	}
	return p, nil
}

// checkTagKeys refuses a misspelt setting, which would give wrong values and no error.
func checkTagKeys(tag *value.Object) error {
	const known = "name, address, table, type, order, scale, offset, bit, length, info"
	for _, key := range tag.Keys() {
		if !slices.Contains(strings.Split(known, ", "), key) {
			return fmt.Errorf("unknown property %q; remove it or use one of: %s", key, known)
		}
	}
	return nil
}

func (p *poll) Check() {
	if len(p.columns) == 0 {
		p.Node.Warn("it has no tags, so it reads nothing; add some, with Probe on its form or with parqflow probe")
	}
}

func (p *poll) Run(ctx context.Context) {
	if len(p.columns) > 0 {
		p.indicator.Show(p.Node, plc.Connecting)
		untilDone(ctx, func() { p.keepPolling(ctx) })
	}
}

func (p *poll) keepPolling(ctx context.Context) {
	spans := make([]bus.Span, len(p.columns))
	for i, c := range p.columns {
		spans[i] = c.Span
	}
	plan := scan.New(p.client.reader(p.unit), spans, p.limits)
	times, sleep, pause := grid(p.Every), timeutil.NewSleep(ctx), backoff{rest: p.client.rest}

	// The first read is off the grid. It gives no row, but a status at once, however long the interval.
	slot := times.floor(time.Now())
	p.show(ctx, plan, plan.Read(ctx))
	var row []byte
	for repeated := false; ; {
		slot = times.await(sleep, slot)
		if ctx.Err() != nil {
			return
		}
		began := time.Now()
		err := plan.Read(ctx)
		if err == nil {
			p.lag.add(time.Since(began) - p.Every)
		}
		p.show(ctx, plan, err)
		// After a timeout the values may be newer than the slot, so the poll is made again for the present one.
		repeated = err == nil && !repeated && plan.Delayed && time.Since(slot) > p.Every
		if err == nil && !repeated {
			row = p.appendRow(row[:0], slot, plan)
			_ = p.AcceptRows(context.WithoutCancel(ctx), row, nil) // it logs what is not a stop
			plan.Improve(ctx, slot.Add(p.Every/2))
		}
		pause.wait(ctx, err)
	}
}

func (p *poll) appendRow(row []byte, slot time.Time, plan *scan.Plan) []byte {
	row = value.AppendJSON(append(row, `{"time":`...), slot)
	for i, c := range p.columns {
		var v any
		if data, offset, err := plan.Result(i); err == nil {
			v = c.Value(data, offset)
		}
		row = value.Encoder{KeepFloats: true}.Append(append(row, c.key...), v)
	}
	return append(row, '}')
}

// show shows the outcome of a read.
func (p *poll) show(ctx context.Context, plan *scan.Plan, err error) {
	switch {
	case ctx.Err() != nil:
	case err != nil:
		p.indicator.Show(p.Node, plc.Failed(err))
	default:
		p.indicator.Show(p.Node, p.statusOfTags(plan))
	}
}

func (p *poll) statusOfTags(plan *scan.Plan) flow.Status {
	first, failed := "", 0
	for i, c := range p.columns {
		_, _, err := plan.Result(i)
		if err == nil {
			continue
		}
		failed++
		if failed == 1 {
			first = fmt.Sprintf("%s (%s): %v%s", c.name, c.Span, err, addressHint(c.Span))
		}
	}
	switch {
	case failed == 0 && p.lag.isLong():
		return plc.Impaired(fmt.Sprintf("connected, but polls are late or missed, since each takes more than %s", p.Every))
	case failed == 0:
		return plc.Well("connected")
	case failed == len(p.columns):
		return plc.Failed(fmt.Errorf("no tag can be read; %s", first))
	}
	return plc.Impaired(fmt.Sprintf("%d of %d tags cannot be read; %s", failed, len(p.columns), first))
}

// addressHint helps with an address that looks copied from a manual. Such an address is valid, so it is never changed.
func addressHint(span bus.Span) string {
	for _, table := range []bus.Table{bus.Holding, bus.Inputs} {
		if address := span.Address - table.FirstReference(); address >= 0 && address < 9999 && !span.Table.HoldsBits() {
			return fmt.Sprintf("; a manual's %d is %s %d", span.Address, table, address)
		}
	}
	return ""
}

package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/typed"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/proppath"
	"github.com/parqflow/parqflow/node/internal/timeutil"
)

func init() {
	flow.Register(flow.Spec{
		Type: "inject", Category: "common", Outputs: 1,
		Help: "Sends a message when its button is pressed, at start, at an interval or on a schedule.\n\n" +
			"A schedule is in the server's time zone, unless it starts with one: `CRON_TZ=Europe/Berlin 0 6 * * 1-5`. " +
			"Times that pass while parqflow is down are not made up.",
	}, newInject)
}

type injectConfig struct {
	Payload     string       `flow:"payload" label:"Payload"`
	PayloadType string       `flow:"payloadType" label:"Payload type" help:"date (the time in milliseconds), str, num, bool, json, bin, flow, global, env or jsonata."`
	Topic       string       `flow:"topic" label:"Topic"`
	Props       []injectProp `flow:"props" label:"Properties" help:"Each has a name p, a value v and its type vt. payload and topic may leave theirs to the node. Without it, the message has just those two."`
	Repeat      float64      `flow:"repeat" label:"Interval" help:"Seconds between messages."`
	Crontab     string       `flow:"crontab" label:"Schedule" help:"A cron line of five fields, or six with the seconds first. An interval takes its place."`
	Once        bool         `flow:"once" label:"At start"`
	OnceDelay   float64      `flow:"onceDelay" label:"Delay at start" help:"Seconds." default:"0.1"`
}

type injectProp struct {
	Name  string  `flow:"p"`
	Value *string `flow:"v"`
	Type  string  `flow:"vt"`
}

type inject struct {
	node            *flow.Node
	props           []injected
	once            bool
	delay, interval time.Duration
	schedule        cron.Schedule
}

type injected struct {
	path  proppath.Path
	value typed.Value
}

func newInject(n *flow.Node, c *injectConfig) (i *inject, err error) {
	i = &inject{node: n, once: c.Once, delay: timeutil.Scale(cmp.Or(c.OnceDelay, 0.1), time.Second)}
	if c.Repeat > 0 {
		i.interval = max(timeutil.Scale(c.Repeat, time.Second), time.Millisecond)
	} else if c.Crontab != "" {
		i.schedule, err = parseCron(c.Crontab)
		if err != nil {
			return nil, fmt.Errorf(`property "crontab": %q: %w`, c.Crontab, err)
		}
	}
	if c.Props == nil {
		c.Props = []injectProp{{Name: "payload"}, {Name: "topic", Type: "str"}}
	}
	for _, prop := range c.Props {
		if err := i.add(c.complete(prop)); err != nil {
			return nil, fmt.Errorf("msg.%s: %w", prop.Name, err)
		}
	}
	return i, nil
}

// complete fills in a property that leaves its value to the node's own payload or topic.
func (c *injectConfig) complete(prop injectProp) (name, kind, text string) {
	switch {
	case prop.Value != nil:
		return prop.Name, prop.Type, *prop.Value
	case prop.Name == "payload" && (c.PayloadType == "string" || c.PayloadType == "none"): // spellings of Node-RED 0.x
		return prop.Name, "str", c.Payload
	case prop.Name == "payload":
		return prop.Name, c.PayloadType, c.Payload
	case prop.Name == "topic" && prop.Type == "str":
		return prop.Name, "str", c.Topic
	}
	return prop.Name, prop.Type, ""
}

func (i *inject) add(name, kind, text string) error {
	if name == "" || kind == "jsonata" && text == "" {
		return nil
	}
	if kind == "jsonata" {
		i.node.MayRunLong()
	}
	path, err := proppath.Parse(name)
	if err != nil {
		return err
	}
	v, err := typed.Parse(i.node, kind, text)
	i.props = append(i.props, injected{path, v})
	return err
}

// parseCron also takes 7 for Sunday, as Node-RED does and the library does not.
func parseCron(text string) (cron.Schedule, error) {
	fields := strings.Fields(text)
	if last := len(fields) - 1; last >= 4 {
		fields[last] = regexp.MustCompile(`-7\b`).ReplaceAllString(fields[last], "-6,0")
		fields[last] = regexp.MustCompile(`(^|,)7\b`).ReplaceAllString(fields[last], "${1}0")
	} else if strings.Contains(text, "TZ=") && last < 1 {
		return nil, errors.New("a schedule must follow the time zone")
	}
	const layout = cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor
	schedule, err := cron.NewParser(layout).Parse(strings.Join(fields, " "))
	if err == nil && schedule.Next(time.Now()).IsZero() {
		err = errors.New("that day never comes")
	}
	return schedule, err
}

// Press sends one message.
func (i *inject) Press() error {
	m := flow.NewMsg()
	for _, prop := range i.props {
		v, defined, err := prop.value.Eval(i.node, m.Object)
		if err == nil && defined {
			err = prop.path.Set(m.Object, v)
		}
		if err != nil {
			return fmt.Errorf("msg.%s: %w", prop.path, err)
		}
	}
	i.node.Send(m)
	return nil
}

// Run keeps the times. A message that is due while the last still waits for the loop is left out.
func (i *inject) Run(ctx context.Context) {
	if i.once && (!timeutil.Sleep(ctx, i.delay) || !i.fire(ctx)) {
		return
	}
	if i.interval > 0 {
		i.repeat(ctx)
	} else if i.schedule != nil {
		i.follow(ctx)
	}
}

func (i *inject) repeat(ctx context.Context) {
	ticker := time.NewTicker(i.interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			i.fire(ctx)
		}
	}
}

// follow looks at the clock each minute, since a gateway's is often set only after it has started.
func (i *inject) follow(ctx context.Context) {
	next := i.schedule.Next(time.Now())
	for timeutil.Sleep(ctx, min(time.Until(next), time.Minute)) {
		if !time.Now().Before(next) {
			i.fire(ctx)
			next = i.schedule.Next(time.Now())
		} else if sooner := i.schedule.Next(time.Now().Add(time.Minute)); sooner.Before(next) {
			next = sooner
		}
	}
}

// fire presses the button on the loop and waits for that. It reports false if ctx ends first.
func (i *inject) fire(ctx context.Context) bool {
	done := make(chan struct{})
	i.node.Post(func() {
		defer close(done)
		if err := i.Press(); err != nil {
			i.node.Report(value.NewObject(), err)
		}
	})
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}

package timing

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/timeutil"
)

func init() {
	flow.Register(flow.Spec{
		Type:     "delay",
		Category: "function",
		Inputs:   1,
		Outputs:  1,
		Help: "Delays messages, or limits their rate.\n\n" +
			"`msg.flush` sends what it holds at once, or as many as it says. `msg.reset` drops what it holds. " +
			"Under a rate limit, `msg.toFront` jumps the queue. At a stop or redeploy, all that it holds is sent on.",
	}, newDelay)
}

type delayConfig struct {
	Mode        string  `flow:"pauseType" default:"delay" choices:"delay,delayv,random,rate,burst,queue,timed" label:"Action" help:"A fixed delay; msg.delay milliseconds; a random delay; a rate limit; a burst, which passes so many messages in any period and drops the rest; or each topic's latest message, one (queue) or all (timed) at each tick."`
	Timeout     float64 `flow:"timeout" default:"5" label:"Delay" help:"For delay, and for delayv without msg.delay."`
	TimeoutUnit string  `flow:"timeoutUnits" default:"seconds" label:"Delay unit" help:"milliseconds, seconds, minutes, hours or days."`
	RandomFirst float64 `flow:"randomFirst" default:"1" label:"At least" help:"For random."`
	RandomLast  float64 `flow:"randomLast" default:"5" label:"At most" help:"For random."`
	RandomUnit  string  `flow:"randomUnits" default:"seconds" label:"Random unit" help:"As for the delay."`
	Rate        float64 `flow:"rate" default:"1" label:"Messages" help:"In each period."`
	RatePeriods float64 `flow:"nbRateUnits" default:"1" label:"Period" help:"Its length."`
	RateUnit    string  `flow:"rateUnits" default:"second" label:"Period unit" help:"second, minute, hour or day."`
	Drop        bool    `flow:"drop" label:"Drop the excess" help:"For rate: drop messages that come too soon, in place of queueing them."`
	AllowRate   bool    `flow:"allowrate" label:"Allow msg.rate" help:"msg.rate sets the milliseconds between messages."`
	Outputs     int     `flow:"outputs" default:"1" label:"Outputs" help:"With 2, dropped messages leave by the second."`
}

// flushCount returns how many of the held messages msg.flush asks for.
func flushCount(m *flow.Msg, held int) int {
	v, asked := m.Get("flush")
	if !asked {
		return 0
	}
	if count := value.Float(v); value.IsNumber(v) && count < float64(held) {
		return int(max(count, 0))
	}
	return held
}

// onlyFlushes reports whether m is a command with nothing in it to pass on.
func onlyFlushes(m *flow.Msg) bool {
	return m.Has("flush") && !slices.ContainsFunc(m.Keys(), func(key string) bool { return key != "flush" && key != "_msgid" })
}

// depthGauge shows how many messages a node holds, at most twice a second.
type depthGauge struct {
	node    *flow.Node
	depth   func() int
	planned bool
}

func (g *depthGauge) update() {
	if g.planned {
		return
	}
	g.planned = true
	g.node.After(time.Second/2, func() {
		g.planned = false
		g.node.SetStatus(flow.Status{Fill: "blue", Shape: "dot", Text: strconv.Itoa(g.depth())})
	})
}

func newDelay(n *flow.Node, c *delayConfig) (any, error) {
	if c.RatePeriods <= 0 {
		c.RatePeriods = 1
	}
	switch c.Mode {
	case "rate", "queue", "timed":
		return newRateLimit(n, c)
	case "burst":
		return &burstLimit{node: n, size: c.Rate, period: timeutil.Scale(c.RatePeriods, timeutil.Unit(c.RateUnit))}, nil
	}
	d := &delayNode{node: n, config: c}
	d.gauge = depthGauge{node: n, depth: func() int { return len(d.queue) }}
	return d, nil
}

// delayNode holds each message for a time. It has one timer, so that messages that are due together keep their order.
type delayNode struct {
	node     *flow.Node
	config   *delayConfig
	queue    []delayed // soonest first
	arrivals uint64
	timer    *flow.Timer
	gauge    depthGauge
}

type delayed struct {
	msg     *flow.Msg
	due     time.Time
	arrival uint64
}

func (d *delayNode) Input(m *flow.Msg) error {
	d.gauge.update()
	if m.Has("reset") {
		for _, held := range d.queue {
			held.msg.Done(nil)
		}
		d.queue = nil
		return nil
	}
	if !onlyFlushes(m) {
		d.hold(m)
	}
	d.flush(flushCount(m, len(d.queue)))
	return nil
}

func (d *delayNode) wait(m *flow.Msg) time.Duration {
	c := d.config
	if c.Mode == "random" {
		return timeutil.Scale(c.RandomFirst+(c.RandomLast-c.RandomFirst)*rand.Float64(), timeutil.Unit(c.RandomUnit))
	}
	if wait, ok := timeutil.Milliseconds(m, "delay"); ok && c.Mode == "delayv" {
		return wait
	}
	return timeutil.Scale(c.Timeout, timeutil.Unit(c.TimeoutUnit))
}

func (d *delayNode) hold(m *flow.Msg) {
	m.Hold()
	d.arrivals++
	due := time.Now().Add(d.wait(m))
	at := sort.Search(len(d.queue), func(i int) bool { return d.queue[i].due.After(due) })
	d.queue = slices.Insert(d.queue, at, delayed{m, due, d.arrivals})
	if at == 0 {
		d.plan()
	}
}

func (d *delayNode) plan() {
	d.timer.Stop()
	if len(d.queue) == 0 {
		return
	}
	d.timer = d.node.After(time.Until(d.queue[0].due), func() {
		now := time.Now()
		d.send(sort.Search(len(d.queue), func(i int) bool { return d.queue[i].due.After(now) }))
		d.plan()
	})
}

// send sends the first count messages of the queue.
func (d *delayNode) send(count int) {
	for _, held := range d.queue[:count] {
		d.node.Send(held.msg)
		held.msg.Done(nil)
	}
	clear(d.queue[:count])
	d.queue = d.queue[count:]
	d.gauge.update()
}

// flush sends the count messages that came first.
func (d *delayNode) flush(count int) {
	if count == 0 {
		return
	}
	slices.SortFunc(d.queue, func(a, b delayed) int { return cmp.Compare(a.arrival, b.arrival) })
	d.send(count)
	slices.SortStableFunc(d.queue, func(a, b delayed) int { return a.due.Compare(b.due) })
	d.plan()
}

// Relays implements [relay.Node].
func (d *delayNode) Relays() ([]*flow.Node, []string) { return nil, nil }

// Release ends every delay.
func (d *delayNode) Release() { d.flush(len(d.queue)) }

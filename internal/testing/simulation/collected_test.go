package simulation

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

var longDelay = node{"type": "delay", "pauseType": "delay", "timeout": 10, "timeoutUnits": "minutes"}

func slowCollector() node {
	return node{"type": "function", "func": collectInContext, "initialize": strings.Replace(flushOnInterval, "700", "5000", 1)}
}

// withDirectRoute adds PUT /in, which writes straight to the keyed file.
func withDirectRoute(f *flowFile) []byte {
	chain(node{"type": "http in", "method": "put", "url": "/in"}, file("key", "id"))(f)
	return f.encode()
}

// overtakings are the operations that a late row with id 1 must not undo, and what they leave of column v.
var overtakings = map[string]struct {
	do   func(*gateway)
	left string
}{
	"a correction": {func(g *gateway) { g.send("PUT /in", `{"id":1,"v":"new"}`) }, "kept new"},
	"a delete":     {func(g *gateway) { g.check(changer{g.store}.delete("out.parquet", "id = 1")) }, "kept"},
}

func TestReplayThroughContextUndoesNothing(t *testing.T) {
	f := newFlowFile()
	in, _ := chain(httpIn, slowCollector(), file("key", "id"))(f)
	held, _ := chain(longDelay, file("filename", "b.parquet"))(f) // it keeps context from being saved
	f.wire(in, held)
	flows := withDirectRoute(f)
	for name, later := range overtakings {
		for kills := 1; kills <= 2; kills++ {
			t.Run(fmt.Sprint(name, ", kills ", kills), func(t *testing.T) {
				scenario(t, flows, func(g *gateway) {
					g.send("PUT /in", `{"id":0,"v":"kept"}`)
					g.async("POST /in", `{"id":1,"v":"old"}`)
					time.Sleep(8 * time.Second)
					g.holds("out.parquet", "v", "kept old")
					later.do(g)
					g.async("POST /in", `{"id":2,"v":"waiting"}`)
					for range kills {
						g.restart()
						time.Sleep(2 * time.Second)
					}
					time.Sleep(10 * time.Second)
					g.holds("out.parquet", "v", later.left+" waiting")
				})
			})
		}
	}
}

func TestRetryThroughContextUndoesNothing(t *testing.T) {
	flows := func(first node) []byte {
		f := newFlowFile()
		chain(httpIn, first, slowCollector(), file("key", "id"))(f)
		return withDirectRoute(f)
	}
	flushes := map[string]struct{ before, after func(*gateway) }{
		"by its timer":       {func(*gateway) {}, func(*gateway) {}},
		"by the retry":       {func(g *gateway) { g.async("POST /in", numbered(2, 4, `,"v":"fresh"`)) }, func(*gateway) {}},
		"by a later message": {func(*gateway) {}, func(g *gateway) { g.async("POST /in", numbered(2, 4, `,"v":"fresh"`)) }},
		"after its replay":   {(*gateway).stopCheckpoints, func(g *gateway) { g.restart() }},
		"after a restart":    {func(*gateway) {}, func(g *gateway) { time.Sleep(2 * time.Second); g.restart() }},
	}
	for name, later := range overtakings {
		for how, flush := range flushes {
			t.Run(name+", flushed "+how, func(t *testing.T) {
				scenario(t, flows(broken), func(g *gateway) {
					g.async("POST /in", `{"id":1,"v":"old"}`)
					time.Sleep(time.Second)
					g.send("PUT /in", `[{"id":0,"v":"kept"},{"id":1,"v":"newer"}]`)
					later.do(g)
					g.deploy(flows(function("return msg")))
					flush.before(g)
					time.Sleep(1500 * time.Millisecond)
					g.retry("")
					flush.after(g)
					time.Sleep(10 * time.Second)
					g.retry("")
					time.Sleep(10 * time.Second)
					g.stop()
					want := later.left
					if strings.Contains(how, "retry") || strings.Contains(how, "message") {
						want += strings.Repeat(" fresh", 4)
					}
					g.holds("out.parquet", "v", want)
					g.start()
					expect(g.t, "the old row is still set aside", strings.Contains(strings.Join(g.rejected(), ""), "old"), true)
				})
			})
		}
	}
}

func TestRowsInTheContextOfARemovedNodeAreSetAside(t *testing.T) {
	scenario(t, pipeline(function(collectInContext), file()), func(g *gateway) {
		g.async("POST /in", `[{"id":1},{"id":2}]`)
		f := newFlowFile()
		f.prefix = "new"
		chain(httpIn, function(collectInContext), file())(f)
		g.deploy(f.encode())
		time.Sleep(3 * time.Second)
		g.restart()
		time.Sleep(time.Second)
		expect(g.t, "the rejections", strings.Join(g.rejected(), " "), `[{"id":1},{"id":2}]`)
	})
}

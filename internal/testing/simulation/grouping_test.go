package simulation

import (
	"fmt"
	"testing"
	"time"
)

// failingOn is a function that fails the rows with some values of v.
func failingOn(values string) node {
	return function(fmt.Sprintf("if ([%s].includes(msg.payload.v)) throw new Error('a mistake'); return msg", values))
}

func TestSplitDoesNotHideARowThatItsOwnMessageDisplaces(t *testing.T) {
	const rows = `[{"id":1,"v":1},{"id":2,"v":2},{"id":1,"v":3}]`
	for name, send := range map[string]func(*gateway){
		"waiting": func(g *gateway) { g.send("POST /in", rows) },
		"async":   func(g *gateway) { g.async("POST /in", rows) },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, pipeline(node{"type": "split"}, file("key", "id")), func(g *gateway) {
				g.stopCheckpoints()
				send(g)
				time.Sleep(3 * time.Second)
				g.restart()
				time.Sleep(3 * time.Second)
				g.holds("", "v", "3 2")
				expect(g.t, "rejections", len(g.rejected()), 1)
			})
		})
	}
}

func TestRetryThatIsGroupedWithNewMessagesUndoesNothing(t *testing.T) {
	for name, grouping := range map[string][]node{
		"join":  {{"type": "join", "mode": "custom", "build": "array", "count": 2}},
		"batch": {{"type": "batch", "count": 2}, {"type": "join"}},
	} {
		flows := func(failing string) []byte {
			return pipeline(append(append([]node{failingOn(failing)}, grouping...), file("key", "id"))...)
		}
		t.Run(name, func(t *testing.T) {
			scenario(t, flows("1"), func(g *gateway) {
				for _, row := range []string{`{"id":1,"v":1}`, `{"id":1,"v":2}`, `{"id":2,"v":3}`} {
					g.async("POST /in", row)
				}
				time.Sleep(time.Second)
				g.deploy(flows(""))
				g.async("POST /in", `{"id":2,"v":4}`)
				g.retry("")
				g.async("POST /in", `{"id":3,"v":5}`)
				g.async("POST /in", `{"id":4,"v":6}`)
				time.Sleep(3 * time.Second)
				g.holds("", "v", "2 4 5 6")
				expect(g.t, "rejections", len(g.rejected()), 0)
			})
		})
	}
}

func TestReplayThatIsHeldAgainUndoesNothing(t *testing.T) {
	for name, holder := range map[string]node{
		"delay": {"type": "delay", "pauseType": "delay", "timeout": 20, "timeoutUnits": "seconds"},
		"join":  {"type": "join", "mode": "custom", "build": "array", "count": 3, "timeout": 20},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, pipeline(holder, file("key", "id")), func(g *gateway) {
				g.stopCheckpoints()
				g.async("POST /in", `{"id":1,"v":1}`)
				time.Sleep(time.Minute)
				g.holds("", "v", "1")
				g.restart()
				g.append("out.parquet", `{"id":1,"v":2}`)
				g.async("POST /in", `{"id":2,"v":3}`)
				time.Sleep(time.Minute)
				g.holds("", "v", "2 3")
			})
		})
	}
}

func TestReplayThatIsJoinedAnewPassesNothingBetweenItsMessages(t *testing.T) {
	for name, c := range map[string]struct {
		between func(*gateway)
		want    string
	}{
		"write":  {func(g *gateway) { g.append("out.parquet", `{"id":1,"v":2}`) }, "2 3"},
		"delete": {func(g *gateway) { g.check(changer{g.product.store}.delete("out.parquet", "id = 1")) }, "3"},
		"overwrite": {func(g *gateway) {
			g.check(appendCommand(g.machine.disk, g.data, "out.parquet", true, nil, []byte(`{"id":0,"v":2}`)))
		}, "2 3"},
	} {
		t.Run(name, func(t *testing.T) {
			join := node{"type": "join", "mode": "custom", "build": "array", "count": 3, "timeout": 1}
			scenario(t, pipeline(join, file("key", "id")), func(g *gateway) {
				g.stopCheckpoints()
				g.async("POST /in", `{"id":1,"v":1}`)
				time.Sleep(5 * time.Second)
				c.between(g)
				g.async("POST /in", `{"id":2,"v":3}`)
				g.restart()
				time.Sleep(5 * time.Second)
				g.holds("", "v", c.want)
			})
		})
	}
}

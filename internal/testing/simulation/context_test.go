package simulation

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/disk/disktest"
)

func failSavesOfContext(op disktest.Op) error {
	if strings.HasSuffix(op.Name, "/inbox/state") {
		return syscall.EIO
	}
	return nil
}

func TestContextIsSavedOnceItsDiskWorksAgain(t *testing.T) {
	scenario(t, pipeline(function(collectInContext), file()), func(g *gateway) {
		g.refuse(failSavesOfContext)
		g.async("POST /in", `{"id":1}`)
		time.Sleep(3 * time.Second)
		g.refuse(nil)
		time.Sleep(3 * time.Second)
		expect(g.t, "the inbox is empty", g.idle(), true)
		g.restart()
		g.async("POST /in", numbered(2, 4, ""))
		g.stop()
		g.holds("", "id", "1 2 3 4 5")
	})
}

func TestMessageThatChangesContextAfterASnapshotIsNotRetiredWithIt(t *testing.T) {
	counter := function("context.set('count', (context.get('count') || 0) + 1); return msg")
	pause := node{"type": "delay", "pauseType": "delay", "timeout": 450, "timeoutUnits": "milliseconds"}
	scenario(t, pipeline(counter, pause, function(collectInContext), file()), func(g *gateway) {
		g.async("POST /in", `{"id":1}`)
		time.Sleep(550 * time.Millisecond) // the row has just gone into context
		g.restart()
		g.async("POST /in", numbered(2, 4, ""))
		g.stop()
		g.holds("", "id", "1 2 3 4 5")
	})
}

func TestTimerFlushThatIsRepeatedUndoesNoLaterWrite(t *testing.T) {
	f := newFlowFile()
	chain(httpIn, node{"type": "function", "func": collectInContext, "initialize": strings.Replace(flushOnInterval, "700", "3000", 1)}, file("key", "id"))(f)
	chain(node{"type": "http in", "method": "put", "url": "/in"}, file("key", "id"))(f)
	scenario(t, f.encode(), func(g *gateway) {
		g.async("POST /in", `{"id":1,"v":"old"}`)
		time.Sleep(3050 * time.Millisecond) // the write is saved in context, and the inbox is empty
		g.refuse(failSavesOfContext)
		time.Sleep(2 * time.Second)
		g.holds("", "v", "old")
		g.send("PUT /in", `{"id":1,"v":"new"}`)
		g.kill()
		g.refuse(nil)
		g.start()
		g.stop()
		g.holds("", "v", "new")
	})
}

func TestFlushThatIsHeldOnItsWaySurvivesAKillAtAnyTime(t *testing.T) {
	f := newFlowFile()
	pause := node{"type": "delay", "pauseType": "delay", "timeout": 900, "timeoutUnits": "milliseconds"}
	chain(httpIn, node{"type": "function", "func": collectInContext, "initialize": flushOnInterval}, pause, file("key", "id"))(f)
	for wait := time.Duration(0); wait < 2*time.Second; wait += 100 * time.Millisecond {
		scenario(t, f.encode(), func(g *gateway) {
			g.async("POST /in", `{"id":1}`)
			time.Sleep(1300 * time.Millisecond)
			g.async("POST /in", `{"id":2}`)
			time.Sleep(wait)
			g.restart()
			g.stop()
			g.holds("", "id", "1 2")
		})
	}
}

package simulation

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/disk/disktest"
)

func TestMistakeInAFunctionCanBeMended(t *testing.T) {
	flows := func(field string) []byte {
		code := fmt.Sprintf("msg.payload = {id: msg.payload.%s, v: msg.payload.%[1]s}; return msg", field)
		return pipeline(function(code), file("key", "id"))
	}
	scenario(t, flows("numbr"), func(g *gateway) {
		g.async("POST /in", `{"number":7}`)
		time.Sleep(time.Second)
		expect(g.t, "rejections", len(g.rejected()), 1)
		g.deploy(flows("number"))
		g.retry("")
		g.holds("", "v", "7")
		expect(g.t, "rejections after the retry", len(g.rejected()), 0)
	})
}

func TestRetryKeepsTheNewerOfTwoRows(t *testing.T) {
	scenario(t, nil, func(g *gateway) {
		g.post("a.parquet?key=id", `{"id":0,"v":1.5,"note":"x"}`)
		for _, note := range []string{"first", "correction"} {
			g.send("POST /data/a.parquet", `{"id":1,"v":"12abc","note":"`+note+`"}`)
		}
		g.check(retryCommand(g.spawn().disk, g.data, map[string]string{"onInvalid": "null"}))
		g.holds("", "note", "x correction")
	})
}

func TestRetryNeverUndoesANewerWrite(t *testing.T) {
	for name, newer := range map[string][3]string{
		"a row":        {"POST", `{"id":1,"v":2.5,"note":"new"}`, "x new"},
		"an overwrite": {"PUT", `{"id":2,"v":2.5,"note":"new"}`, "new"},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, nil, func(g *gateway) {
				g.post("a.parquet?key=id", `[{"id":0,"v":1.5,"note":"x"},{"id":1,"v":"12abc","note":"old"},{"id":0,"v":1.5,"note":"x"}]`)
				g.expect(http.StatusOK, newer[0]+" /data/a.parquet", newer[1])
				g.restart()
				g.retry("onInvalid=null")
				g.holds("", "note", newer[2])
			})
		})
	}
}

func TestInvalidRowIsSetAsideOnceHoweverOftenItsWriteIsTried(t *testing.T) {
	const batch = `[{"id":1,"v":2.5},{"id":2,"v":"12abc"}]`
	for name, script := range map[string]func(*gateway){
		"waiting": func(g *gateway) {
			g.refuse(readOnly("data/p"))
			g.async("POST /data/p/a.parquet", batch)
			time.Sleep(10 * time.Second)
			g.refuse(nil)
			time.Sleep(10 * time.Second)
		},
		"replayed": func(g *gateway) {
			g.stopCheckpoints()
			g.async("POST /data/p/a.parquet", batch)
			g.async("POST /data/p/a.parquet", `{"id":1,"v":2.5}`)
			time.Sleep(3 * time.Second)
			g.restart()
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, nil, func(g *gateway) {
				g.post("p/a.parquet?key=id&types=v:double", `{"id":0,"v":1.5}`)
				script(g)
				g.holds("", "id", "0 1")
				expect(g.t, "rejections", len(g.rejected()), 1)
			})
		})
	}
}

func TestTwoRetriesAtOnceStoreEachRowOnce(t *testing.T) {
	scenario(t, nil, func(g *gateway) {
		g.post("a.parquet?types=v:double", `[{"id":0,"v":1.5},{"id":1,"v":"12abc"},{"id":2,"v":"12abc"}]`)
		var retries sync.WaitGroup
		for range 2 {
			retries.Go(func() { g.request(http.MethodPost, "/_api/retry?onInvalid=null", nil) })
		}
		g.check(retryCommand(g.spawn().disk, g.data, map[string]string{"onInvalid": "null"}))
		retries.Wait()
		time.Sleep(3 * time.Second)
		g.holds("", "id", "0 1 2")
	})
}

var broken = function("throw new Error('a mistake')")

func TestRetriedMessageKeepsItsTimeOfArrival(t *testing.T) {
	writer := file("receivedColumn", "at")
	scenario(t, pipeline(broken, writer), func(g *gateway) {
		g.async("POST /in", `{"id":1}`)
		time.Sleep(time.Minute)
		g.deploy(pipeline(function("return msg"), writer))
		g.retry("")
		times := g.values("", "at")
		if len(times) != 1 || !strings.HasPrefix(times[0], fmt.Sprint(today.Unix())) {
			g.t.Errorf("got the times %v, want that of %d s", times, today.Unix())
		}
	})
}

func TestRetriedMessageHonoursTheOptionsOfTheRetry(t *testing.T) {
	scenario(t, pipeline(function("return msg"), file("types", "v:double", "onInvalid", "fail")), func(g *gateway) {
		g.async("POST /in", `{"id":1,"v":"12abc"}`)
		time.Sleep(time.Second)
		g.retry("")
		expect(g.t, "rejections after a retry that failed", len(g.rejected()), 1)
		g.retry("onInvalid=null")
		g.holds("", "id", "1")
		expect(g.t, "rejections", len(g.rejected()), 0)
	})
}

func TestRetriedRowOfACreateGoesToItsOwnFile(t *testing.T) {
	scenario(t, nil, func(g *gateway) {
		g.post("a.parquet?action=create&types=v:double", `{"id":1,"v":1.5}`)
		g.post("a.parquet?action=create&types=v:double", `[{"id":2,"v":1.5},{"id":3,"v":"12abc"}]`)
		g.retry("onInvalid=null")
		g.holds("a.parquet", "id", "1")
		expect(g.t, "rows", len(g.values("", "id")), 3)
	})
}

func TestRetryCannotChangeATypeThatTheFlowDeclares(t *testing.T) {
	scenario(t, pipeline(file("types", "state:int64")), func(g *gateway) {
		g.expect(http.StatusNoContent, "POST /in", `[{"id":1,"state":1},{"id":2,"state":"CIP"}]`)
		g.retry("types=state:string")
		expect(g.t, "rejections", len(g.rejected()), 1)
		g.expect(http.StatusNoContent, "POST /in", `{"id":3,"state":2}`)
		g.holds("", "id", "1 3")
	})
}

func TestKeyDropsNoReadingSilently(t *testing.T) {
	scenario(t, nil, func(g *gateway) {
		reply := g.post("a.parquet?key=id", `[{"id":1,"site":"north"},{"id":1,"site":"south"},{"id":2,"site":"west"},{"id":2,"site":"west"}]`)
		expect(g.t, "a warning that names the column in "+reply, strings.Contains(reply, "site"), true)
		g.holds("", "site", "south west")
		if rejected := g.rejected(); len(rejected) != 1 || !strings.Contains(rejected[0], "north") {
			g.t.Errorf("got the rejections %v, want the displaced row", rejected)
		}
		g.post("b.parquet?key=id&upsert=merge", `[{"id":1,"a":1},{"id":1,"b":2}]`)
		expect(g.t, "rejections after partial rows", len(g.rejected()), 1)
	})
}

func TestRetryThatEmptiesContextLosesNoNewerRow(t *testing.T) {
	flows := func(first node) []byte {
		f := newFlowFile()
		chain(httpIn, first, function(collectInContext), file())(f)
		chain(node{"type": "http in", "method": "put", "url": "/in"}, file("action", "overwrite"))(f)
		return f.encode()
	}
	scenario(t, flows(broken), func(g *gateway) {
		g.async("POST /in", `{"id":0}`)
		g.expect(http.StatusNoContent, "PUT /in", `{"id":1}`)
		g.deploy(flows(function("return msg")))
		g.async("POST /in", numbered(2, 4, ""))
		g.stop()
		g.start()
		g.retry("")
		g.holds("", "id", "1 2 3 4 5 0")
	})
}

func TestRetryRunsAMessageOnceThatAJoinSpreadOverTwoRejections(t *testing.T) {
	join := node{"type": "join", "mode": "custom", "build": "array", "count": 2, "useparts": false}
	scenario(t, pipeline(splitNode, join, broken, file()), func(g *gateway) {
		g.async("POST /in", numbered(0, 3, ""))
		g.async("POST /in", numbered(3, 1, ""))
		g.deploy(pipeline(splitNode, join, function("return msg"), file()))
		g.retry("")
		expect(g.t, "rows", len(g.values("", "id")), 4)
	})
}

// withUpload runs a script on a flow whose keyed file is shipped to ../lake and deleted within seconds.
func withUpload(t *testing.T, script func(*gateway)) {
	g := newGateway(t, nil)
	g.flows = pipeline(file("key", "id", "types", "v:double"), node{"type": "parquet upload", "url": "file://" + g.root + "/lake", "after": "1s", "keepLocal": false})
	g.at(today, func() { script(g) })
}

func TestRetryUndoesNoRowThatWasShippedAndDeleted(t *testing.T) {
	for name, fault := range map[string]func(disktest.Op) error{"": nil, "on a full disk": fullDisk(false)} {
		t.Run(name, func(t *testing.T) {
			withUpload(t, func(g *gateway) {
				g.expect(http.StatusNoContent, "POST /in", `[{"id":0,"v":1.5,"note":"x"},{"id":1,"v":"12abc","note":"old"}]`)
				g.expect(http.StatusNoContent, "POST /in", `{"id":1,"v":1.5,"note":"new"}`)
				time.Sleep(300 * time.Millisecond)
				g.refuse(fault)
				time.Sleep(5 * time.Second)
				g.refuse(nil)
				expect(g.t, "local files", len(g.files("")), 0)
				g.expect(http.StatusNoContent, "POST /in", `{"id":2,"v":1.5,"note":"y"}`)
				g.retry("onInvalid=null")
				time.Sleep(5 * time.Second)
				g.holds("../lake", "note", "x new y")
			})
		})
	}
}

func TestRetryWaitsForTheOneBeforeIt(t *testing.T) {
	pause := node{"type": "delay", "pauseType": "delay", "timeout": 300, "timeoutUnits": "milliseconds"}
	counting := function("node.warn('it runs'); return msg")
	scenario(t, pipeline(broken, pause, file()), func(g *gateway) {
		g.async("POST /in", `{"id":1}`)
		g.deploy(pipeline(counting, pause, file()))
		var retries sync.WaitGroup
		for range 4 {
			retries.Go(func() { g.request(http.MethodPost, "/_api/retry", nil) })
		}
		retries.Wait()
		expect(g.t, "runs of the message", strings.Count(g.logged(), "it runs"), 1)
	})
}

func TestReplayOfAnOverwriteKeepsItsRowThatWasRetried(t *testing.T) {
	scenario(t, nil, func(g *gateway) {
		g.stopCheckpoints()
		g.async("PUT /data/a.parquet?key=id&types=v:double", `[{"id":1,"v":1.5},{"id":2,"v":"12abc"}]`)
		time.Sleep(time.Second)
		g.retry("onInvalid=null")
		g.restart()
		g.holds("", "id", "1 2")
		expect(g.t, "rejections", len(g.rejected()), 0)
	})
}

func TestRetryKeepsADeclaredTypeThatNoFileHasAnyMore(t *testing.T) {
	const target = "p/a.parquet?key=t&partition=day&types=v:double"
	scenario(t, nil, func(g *gateway) {
		g.post(target, `[{"t":`+day1+`,"v":1.5},{"t":`+day2+`,"v":"12abc"}]`)
		g.check(g.disk.Remove(g.path("p/date=2026-07-13/a.parquet")))
		g.restart()
		g.retry("")
		g.post(target, `{"t":`+day2+`,"v":2.5}`)
	})
}

func TestRetryBringsNoDeletedKeyBack(t *testing.T) {
	scenario(t, nil, func(g *gateway) {
		g.post("a.parquet?key=id&types=v:double", `[{"id":0,"v":1.5},{"id":1,"v":1.5},{"id":1,"v":"12abc"}]`)
		g.check(changer{g.store}.delete("a.parquet", "id = 1"))
		g.retry("onInvalid=null")
		g.holds("", "id", "0")
	})
}

func TestReplayedRowKeepsItsOwnCellsBesideARetriedOneOfItsMessage(t *testing.T) {
	holdValid := function("if (!msg.payload.note) return msg; setTimeout(() => node.send(msg), 5000)")
	scenario(t, pipeline(node{"type": "split"}, holdValid, file("key", "id", "upsert", "merge", "types", "v:double")), func(g *gateway) {
		g.async("POST /in", `[{"id":1,"v":"12abc","n":1},{"id":1,"v":2.5,"n":2,"note":"valid"}]`)
		time.Sleep(time.Second)
		g.retry("onInvalid=null")
		g.restart()
		time.Sleep(10 * time.Second)
		g.holds("", "note", "valid")
		g.holds("", "n", "1")
		expect(g.t, "rejections, for the other value of n", len(g.rejected()), 1)
	})
}
